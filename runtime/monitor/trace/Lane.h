//===- Lane.h - Where a helper's calls need no stop -------------*- C++ -*-===//
//
// A helper inherits the leader's seccomp filters, which nothing can remove, and
// a filter cannot tell processes apart. It can tell addresses apart. So each
// run has a *lane*, a few megabytes at a random address, from which the
// leader's filters allow nearly every call:
//
//     in a helper     | the C library          | the loader |
//     in a leader     | inaccessible, and sealed by mseal   |
//     in a follower   nothing special: its filters have no lane
//
// The seal is made before a leader's first instruction. From then on the kernel
// lets nothing unmap, replace or move those pages, also in a forked child, so
// no variant can have code there. A 32-bit process cannot map them at all.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_TRACE_LANE_H
#define MVX_MONITOR_TRACE_LANE_H

#include "runtime/monitor/trace/Tracee.h"

namespace mvx::monitor {

/// Chooses the run's lane, if the kernel can seal one. It must come before the
/// leader's first filter.
void openLane();

/// Empty if the run has none.
Range lane();

/// Keeps a leader's new program out of the lane. Injects calls, with Room for
/// their arguments. Returns 0, or a negative error.
int64_t barLane(Tracee &Leader, Remote Room);

/// Moves the loader of a helper, which is at its first instruction, into the
/// lane. Injects calls.
void moveLoaderToLane(Tracee &Helper);

/// If a helper's call begins to map its C library, this aims it at the lane
/// until the next stop, and returns true.
bool steerLibcToLane(Tracee &Helper, const syscalls::Call &Made);

} // namespace mvx::monitor

#endif // MVX_MONITOR_TRACE_LANE_H
