//===- Unsupported.h - Calls that fail instead of running -------*- C++ -*-===//
//
// What the monitor cannot follow fails as it would on a kernel or device that
// lacks it. The variants must still agree on the call, and then nobody executes
// it. The table says so for most such calls, and the rest are found here.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_UNSUPPORTED_H
#define MVX_MONITOR_LOCAL_UNSUPPORTED_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// All members have arrived. If the leader's call must fail for a reason that
/// its registers do not show, gives it a row of Handling::Deny in all of them.
void screenCall(Group &Thread);

/// Names the members' call, which has such a row, and returns its result.
int64_t failUnsupported(Group &Thread);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_UNSUPPORTED_H
