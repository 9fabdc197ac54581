//===- Waiter.h - Statuses of all tracees, in the order wanted --*- C++ -*-===//
//
// Waiting for one thread by its ID can hang: a dying main thread is reported
// only when all others have been reaped. So the monitor always waits for any,
// and keeps here what it has no use for yet.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_TRACE_WAITER_H
#define MVX_MONITOR_TRACE_WAITER_H

#include "runtime/monitor/os/Files.h"
#include "runtime/monitor/os/Platform.h"

#include <optional>
#include <sys/types.h>

namespace mvx::monitor {

Event awaitEvent(const std::function<bool(const Event &)> &IsWanted);
Event awaitEventOf(pid_t Pid);
/// To wait for any tracee, the kernel looks at each. In a crowd it pays to wait
/// for just one, although that takes a timer.
void noteCrowd(bool Is);

/// Any event, or nothing if Due has passed. Exits when no tracee is left.
std::optional<Event> nextEvent(std::optional<Clock::time_point> Due);

/// A thread that a signal kills can stop once more, before it lets go of its
/// memory and files and before its parent is told. If IsWanted says so, it
/// stays there until it is dismissed, and its end is reported early.
void detainKilled(std::function<bool(pid_t)> IsWanted);
void dismiss(pid_t Pid);
void dismissAll();

/// From now on, waiting is left to Await, which returns when the descriptor is
/// readable or it has added events, and at once unless it may block. It returns
/// false if a signal has come.
void shareWaiting(std::function<bool(int Fd, bool MayBlock)> Await);
/// One of a thread that a deputy holds.
void addEvent(Event Next);

/// Makes an event happen again, or forgets those that are kept for a thread.
void repeatEvent(Event Again);
void dropEvents(pid_t Pid);
/// For a new thread: forgets the end of any that had its ID before.
void dropPredecessor(pid_t Pid);

} // namespace mvx::monitor

#endif // MVX_MONITOR_TRACE_WAITER_H
