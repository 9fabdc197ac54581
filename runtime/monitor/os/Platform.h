//===- Platform.h - Whatever holds a variant's threads ----------*- C++ -*-===//
//
// This is the part of ptrace that the monitor needs, with ptrace's rules: a
// thread is stopped at calls by its seccomp filters, and at signals; all else
// than interrupt(), send() and access to memory does nothing unless it is
// stopped; and no operation fails because it has been killed.
//
//     trace/Ptrace.cpp           this host's kernel
//     remote/Host.cpp            one of the other two, behind a link
//     deputy/guest/Guests.cpp    AArch64 threads, which ptrace never sees
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_OS_PLATFORM_H
#define MVX_MONITOR_OS_PLATFORM_H

#include "runtime/arch/Abi.h"
#include "runtime/arch/Memory.h"
#include "runtime/arch/Registers.h"
#include "runtime/monitor/os/Basics.h"

#include <csignal>
#include <sys/types.h>

namespace mvx::monitor {

struct RawCall {
  arch::Abi CallAbi = arch::Native;
  uint64_t Number = 0;
  arch::Arguments Registers = {};
  /// The address after the instruction, and the stack pointer.
  uint64_t Ip = 0, Sp = 0;
};

/// A stop or an end, with the status that waitpid would give.
struct Event {
  pid_t Pid = 0;
  int Status = 0;
};

class Platform {
public:
  virtual ~Platform() = default;

  enum Resumption : uint32_t {
    Freely,
    /// It stops again when its current call returns.
    ToResult,
    /// It stays suspended until it is continued.
    Listening,
  };
  virtual void resume(pid_t Thread, Resumption How, int Signal) = 0;
  virtual void interrupt(pid_t Thread) = 0;
  virtual void send(pid_t Process, pid_t Thread, int Signal) = 0;

  /// These return zeros unless the thread is stopped.
  virtual RawCall call(pid_t Thread) = 0;
  virtual arch::Registers registers(pid_t Thread) = 0;
  virtual uint64_t signalMask(pid_t Thread) = 0;
  virtual siginfo_t signalInfo(pid_t Thread) = 0;
  /// The ID that a stop for a child or for exec has to tell.
  virtual pid_t otherThread(pid_t Thread) = 0;

  virtual void setRegisters(pid_t Thread, const arch::Registers &Values) = 0;
  virtual void setSignalMask(pid_t Thread, uint64_t Mask) = 0;
  virtual void setSignalInfo(pid_t Thread, const siginfo_t &Info) = 0;
  /// Changes the registers At so that the agent finds its data at Base.
  virtual bool setAgentSegment(pid_t Thread, arch::Registers &At,
                               uint64_t Base) = 0;

  virtual uint64_t peek(pid_t Thread, arch::Register Which) {
    return registers(Thread).*Which;
  }
  virtual void poke(pid_t Thread, arch::Register Which, uint64_t Value) {
    arch::Registers Values = registers(Thread);
    Values.*Which = Value;
    setRegisters(Thread, Values);
  }

  /// As in arch::Memory. patch() also overwrites what the thread cannot.
  virtual size_t read(pid_t Thread, uint64_t From, char *To, size_t Size) = 0;
  virtual size_t write(pid_t Thread, uint64_t To, std::string_view Bytes) = 0;
  virtual void patch(pid_t Thread, uint64_t At, std::string_view Code) = 0;

  virtual Seconds processorTime(pid_t Process) = 0;
  /// A file in the thread's folder of /proc. "task" gives the names in that.
  virtual std::string describe(pid_t Thread, const std::string &Name) = 0;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_PLATFORM_H
