//===- Guard.h - Keeping the program from its own machinery -----*- C++ -*-===//
//
// Variants that agree can do whatever the program could. That must not include
// reaching into one variant, or disabling the monitor, which would undo every
// later comparison. The table refuses the calls that exist for that. What is
// left are ordinary calls with an unusual target.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_GUARD_H
#define MVX_MONITOR_LOCAL_GUARD_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// Whether the leader's call would signal or limit the monitor or a follower.
/// To the program, those processes do not exist.
bool aimsAtMonitor(const Variant &Leader);

/// Checks the descriptor that V's call has just opened, however its path was
/// spelt. If it is a process's memory, stops the program if it can be written,
/// and otherwise injects a call that closes it and returns false.
bool admitOpened(Variant &V, int Fd);

/// Whether a call returns a descriptor for a path.
bool opensPath(const syscalls::Row &Entry);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_GUARD_H
