//===- Ptrace.h - What Tracee.cpp and Injection.cpp share -------*- C++ -*-===//

#ifndef MVX_MONITOR_TRACE_PTRACE_H
#define MVX_MONITOR_TRACE_PTRACE_H

#include "runtime/abi/agent.h"
#include "runtime/monitor/trace/Tracee.h"
#include "runtime/syscalls/Print.h"

#include <cerrno>
#include <sys/ptrace.h>

namespace mvx::monitor::tracing {

using Registers = user_regs_struct;
using Register = unsigned long long Registers::*;

inline constexpr Register ArgumentRegisters[2][syscalls::MaxArguments] = {
    {&Registers::rdi, &Registers::rsi, &Registers::rdx, &Registers::r10,
     &Registers::r8, &Registers::r9},
    {&Registers::rbx, &Registers::rcx, &Registers::rdx, &Registers::rsi,
     &Registers::rdi, &Registers::rbp}};

/// `syscall` and `int $0x80`, and the code segments in which they are at home.
inline constexpr uint16_t CallInstructions[2] = {0x050f, 0x80cd};
inline constexpr uint64_t CodeSegments[2] = {0x33, 0x23};
inline constexpr unsigned CallInstructionSize = 2;

/// As a call's number, makes the kernel execute nothing and restart nothing.
inline constexpr uint64_t NoCall = -1;

/// A call that the filter stops whatever its arguments, and that does nothing.
inline constexpr uint64_t MeetingCalls[2] = {MVX_MEET_CALL_X86_64,
                                             MVX_MEET_CALL_I386};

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
