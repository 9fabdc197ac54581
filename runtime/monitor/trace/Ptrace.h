//===- Ptrace.h - This host's kernel as a platform --------------*- C++ -*-===//

#ifndef MVX_MONITOR_TRACE_PTRACE_H
#define MVX_MONITOR_TRACE_PTRACE_H

#include "runtime/monitor/os/Platform.h"

namespace mvx::monitor {

Platform &thisHost();

/// From then on, the process and all that it makes die if the caller does.
void startTracing(pid_t Pid);
/// It and all that it makes will stop as they exit: see Waiter.h.
void traceExits(pid_t Pid);

/// A call that the filter stops whatever its arguments, and that does nothing.
inline uint64_t meetingCall(arch::Abi Which) {
  return numberOf(Which, "getpgid");
}

} // namespace mvx::monitor

#endif // MVX_MONITOR_TRACE_PTRACE_H
