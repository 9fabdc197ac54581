//===- Solo.h - Going on with the leader alone ------------------*- C++ -*-===//
//
// A leader cannot simply be let go: its agent, its ordering code and its copies
// of shared memory all rely on the monitor. So after an alarm with
// --on-alarm=continue, each group becomes one of a program with a single
// variant.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SOLO_H
#define MVX_MONITOR_LOCAL_SOLO_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// Removes the followers from a group, which must have been killed, and ends
/// any wait of the leader's for them.
void dropFollowers(Group &Thread);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SOLO_H
