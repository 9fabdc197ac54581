//===- Standstill.h - Whether a variant can still come ----------*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_STANDSTILL_H
#define MVX_MONITOR_LOCAL_STANDSTILL_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// Whether each thread of the process, in one variant, waits for the other
/// variants or sleeps with no end of its own.
bool standsStill(const Group &Thread, unsigned Index);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_STANDSTILL_H
