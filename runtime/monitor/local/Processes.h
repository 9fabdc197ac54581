//===- Processes.h - fork, clone, exec and exit -----------------*- C++ -*-===//
//
// Every variant makes a child of its own, and the children form a new group.
// The program sees only the leader's IDs, so only the leader's children are
// ever waited for. A follower's become children of the monitor instead.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_PROCESSES_H
#define MVX_MONITOR_LOCAL_PROCESSES_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// All members are at a call that makes a process or thread.
bool hasRoomForChild(const Group &Parent);
/// Returns the leader's stop, if that came instead of a child.
std::optional<Stop> makeChild(Group &Parent);
/// V is at the Boundary of that call.
void leaveClone(Group &Parent, Variant &V);

void executeProgram(Group &Thread);

void exitThread(Group &Thread);
/// All members are at exit, and the process has other threads.
void retireThread(Group &Thread);
/// Retires an exiting thread once all its members have ended.
void reapThread(Group &Thread);
/// The leader has been killed, or all members are at an exit or a crash. This
/// must be called again until the epilogue is over.
void endProcess(Group &Thread);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_PROCESSES_H
