//===- TimeLimit.h - Followers that reach a hard RLIMIT_CPU -----*- C++ -*-===//
//
// A limit that the program sets binds the leader alone. But followers inherit
// the one that it was started with, and cannot raise it. The kernel enforces it
// with a plain SIGKILL, so only the clock tells it from any other killer.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_OS_TIMELIMIT_H
#define MVX_MONITOR_OS_TIMELIMIT_H

#include <sys/types.h>

namespace mvx::monitor {

bool hasTimeLimit();

/// Must come before a killed thread is reaped, since the last one takes its
/// process's clock with it.
void noteTimeUsed(pid_t Thread);

/// For a follower's process that is ending, or has ended.
bool hasReachedTimeLimit(pid_t Process);

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_TIMELIMIT_H
