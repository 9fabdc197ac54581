//===- Ptrace.h - What Tracee.cpp and Injection.cpp share -------*- C++ -*-===//

#ifndef MVX_MONITOR_TRACE_PTRACE_H
#define MVX_MONITOR_TRACE_PTRACE_H

#include "runtime/abi/agent.h"
#include "runtime/monitor/trace/Tracee.h"
#include "runtime/syscalls/Print.h"

#include <cerrno>
#include <sys/ptrace.h>

namespace mvx::monitor::tracing {

using arch::CallInstructionSize, arch::Registers;

/// As a call's number, makes the kernel execute nothing and restart nothing.
inline constexpr uint64_t NoCall = -1;

/// A call that the filter stops whatever its arguments, and that does nothing.
inline uint64_t meetingCall(Abi Which) { return numberOf(Which, "getpgid"); }

template <typename A = long, typename D = long>
long request(__ptrace_request What, pid_t Pid, A Address = 0, D Data = 0) {
  errno = 0;
  long Result = ptrace(What, Pid, Address, Data);
  if (Result == -1 && errno != 0 && errno != ESRCH)
    failWithErrno("ptrace request " + syscalls::hex(What) + " failed");
  return Result;
}

} // namespace mvx::monitor::tracing

#endif // MVX_MONITOR_TRACE_PTRACE_H
