//===- Hardening.h - Calls that restrict their caller -----------*- C++ -*-===//
//
// Each of these calls changes what the monitor may do to the caller, or what it
// must do for it. So they are performed in all variants at once, before the
// monitor turns to any other thread.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_HARDENING_H
#define MVX_MONITOR_LOCAL_HARDENING_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// All members are at a call that Hardens. Performs it in each, and returns its
/// result. The caller must finish the calls that this has injected.
int64_t performHardening(Group &Thread);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_HARDENING_H
