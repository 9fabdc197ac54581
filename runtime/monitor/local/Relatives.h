//===- Relatives.h - Calls that name the program's processes ----*- C++ -*-===//
//
// The kernel sees more processes than the program does: the monitor is a child
// of the first, and each has its followers. These functions take a thread that
// is stopped at a call, and make that call mean what it would without them.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_RELATIVES_H
#define MVX_MONITOR_LOCAL_RELATIVES_H

#include "runtime/monitor/trace/Tracee.h"

namespace mvx::monitor {

class Surroundings;

/// Keeps a wait with __WALL or __WCLONE from waiting for the monitor. If this
/// returns true, the caller must be resumed to its result.
bool hideMonitorFromWait(Tracee &Caller, const syscalls::Call &Made);

/// If the call sets the processors of a thread with followers, or a limit by
/// its ID, performs it for all of them, up to its Boundary, and returns the
/// result.
std::optional<int64_t> setForAllVariants(Tracee &Caller,
                                         const syscalls::Call &Made,
                                         const Surroundings &Run);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_RELATIVES_H
