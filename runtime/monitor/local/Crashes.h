//===- Crashes.h - Telling crashes apart without their addresses -*- C++
//-*-===//

#ifndef MVX_MONITOR_LOCAL_CRASHES_H
#define MVX_MONITOR_LOCAL_CRASHES_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// V is stopped by a fault that no handler will take.
Crash examineCrash(const Variant &V, const Fault &Fatal);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_CRASHES_H
