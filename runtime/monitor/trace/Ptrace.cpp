//===- Ptrace.cpp - This host's kernel as a platform ----------------------===//

#include "runtime/monitor/trace/Ptrace.h"
#include "runtime/arch/Arch.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/os/ProcFs.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

namespace mvx::monitor {
namespace {

using arch::Registers;

static_assert(sizeof(arch::X86Registers) == sizeof(user_regs_struct) &&
              offsetof(arch::X86Registers, rip) ==
                  offsetof(user_regs_struct, rip));

constexpr long Options = PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP |
                         PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD |
                         PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                         PTRACE_O_TRACECLONE;

template <typename A = long, typename D = long>
long request(__ptrace_request What, pid_t Pid, A Address = 0, D Data = 0) {
  errno = 0;
  long Result = ptrace(What, Pid, Address, Data);
  if (Result == -1 && errno != 0 && errno != ESRCH)
    failWithErrno("ptrace request " + std::to_string(What) + " failed");
  return Result;
}

template <typename T> T ask(__ptrace_request What, pid_t Pid, long Size = 0) {
  T Value = {};
  request(What, Pid, Size, &Value);
  return Value;
}

long offsetOf(arch::Register Which) {
  static const Registers Any = {};
  return reinterpret_cast<const char *>(&(Any.*Which)) -
         reinterpret_cast<const char *>(&Any.r15);
}

/// How many of these bytes the process itself could use. /proc/PID/mem does not
/// ask.
size_t sizeWithin(pid_t Pid, uint64_t Start, size_t Size,
                  bool Mapping::*Right) {
  uint64_t End = Start;
  for (const Mapping &Next : readMappings(Pid))
    if (Next.*Right && Next.contains(End))
      End = Next.End;
  return std::min(Size, End - Start);
}

Descriptor openMemory(pid_t Pid, int Flags) {
  Descriptor Whole(open(procPath(Pid, "mem").c_str(), Flags | O_CLOEXEC));
  // To take unreadable variants for equal ones would let anything through.
  if (!Whole && errno != ESRCH && errno != ENOENT)
    failWithErrno("cannot reach a variant's memory");
  return Whole;
}

size_t readSlowly(pid_t Pid, uint64_t From, char *To, size_t Size) {
  Size = sizeWithin(Pid, From, Size, &Mapping::Accessible);
  return Size ? std::max<ssize_t>(
                    pread(openMemory(Pid, O_RDONLY).get(), To, Size, From), 0)
              : 0;
}

size_t writeSlowly(pid_t Pid, uint64_t To, std::string_view Bytes) {
  size_t Size = sizeWithin(Pid, To, Bytes.size(), &Mapping::Writable);
  return Size ? std::max<ssize_t>(pwrite(openMemory(Pid, O_WRONLY).get(),
                                         &Bytes[0], Size, To),
                                  0)
              : 0;
}

/// Memory that is only writable or executable is closed to process_vm_readv,
/// but not to the kernel when it executes a call.
size_t readHidden(pid_t Pid, uint64_t From, char *To, size_t Size) {
  errno = 0;
  ptrace(PTRACE_PEEKDATA, Pid, From & ~uint64_t(sizeof(long) - 1), 0L);
  return errno == 0 ? readSlowly(Pid, From, To, Size) : 0;
}

/// These two need only that the process is dumpable, but ignore the protection
/// of its pages. Each returns how many bytes it could reach.
size_t peekBytes(pid_t Pid, uint64_t From, char *To, size_t Size) {
  size_t Done = 0;
  while (Done != Size) {
    size_t Skew = (From + Done) % sizeof(long);
    errno = 0;
    long Word = ptrace(PTRACE_PEEKDATA, Pid, From + Done - Skew, 0L);
    if (errno != 0)
      break;
    Done += bytesOf(Word).copy(To + Done, Size - Done, Skew);
  }
  return Done;
}

size_t pokeBytes(pid_t Pid, uint64_t To, std::string_view Bytes) {
  size_t Done = 0;
  // An aligned word never reaches into the next page.
  while (Done != Bytes.size()) {
    size_t Skew = (To + Done) % sizeof(long);
    uint64_t Start = To + Done - Skew;
    long Word = ptrace(PTRACE_PEEKDATA, Pid, Start, 0L);
    size_t Part = Bytes.copy(reinterpret_cast<char *>(&Word) + Skew,
                             sizeof(Word) - Skew, Done);
    if (ptrace(PTRACE_POKEDATA, Pid, Start, Word) != 0)
      break;
    Done += Part;
  }
  return Done;
}

/// Docker's profile before version 23 denies process_vm_readv and its partner.
bool isDenied(ssize_t Result) {
  return Result < 0 && (errno == EPERM || errno == ENOSYS);
}

struct Kernel final : Platform {
  void resume(pid_t Pid, Resumption How, int Signal) override {
    request(How == Freely     ? PTRACE_CONT
            : How == ToResult ? PTRACE_SYSCALL
                              : PTRACE_LISTEN,
            Pid, 0L, long(Signal));
  }
  void interrupt(pid_t Pid) override { request(PTRACE_INTERRUPT, Pid); }
  void send(pid_t Process, pid_t Pid, int Signal) override {
    actFor(Pid);
    tgkill(Process, Pid, Signal);
  }

  RawCall call(pid_t Pid) override {
    auto Info = ask<__ptrace_syscall_info>(PTRACE_GET_SYSCALL_INFO, Pid,
                                           sizeof(__ptrace_syscall_info));
    RawCall Made;
    Made.CallAbi = findAbi(&arch::Arch::Audit, Info.arch);
    Made.Number =
        Info.op == PTRACE_SYSCALL_INFO_SECCOMP ? Info.seccomp.nr : arch::NoCall;
    std::ranges::copy(Info.seccomp.args, Made.Registers.begin());
    Made.Ip = Info.instruction_pointer;
    Made.Sp = Info.stack_pointer;
    return Made;
  }
  Registers registers(pid_t Pid) override {
    return {ask<arch::X86Registers>(PTRACE_GETREGS, Pid), {}};
  }
  uint64_t signalMask(pid_t Pid) override {
    return ask<uint64_t>(PTRACE_GETSIGMASK, Pid, sizeof(uint64_t));
  }
  siginfo_t signalInfo(pid_t Pid) override {
    return ask<siginfo_t>(PTRACE_GETSIGINFO, Pid);
  }
  pid_t otherThread(pid_t Pid) override {
    return ask<unsigned long>(PTRACE_GETEVENTMSG, Pid);
  }

  void setRegisters(pid_t Pid, const Registers &Values) override {
    // They are empty if they were read just as the thread was killed.
    if (const arch::X86Registers &Own = Values; Own.cs)
      request(PTRACE_SETREGS, Pid, 0L, &Own);
  }
  void setSignalMask(pid_t Pid, uint64_t Mask) override {
    request(PTRACE_SETSIGMASK, Pid, sizeof(Mask), &Mask);
  }
  void setSignalInfo(pid_t Pid, const siginfo_t &Info) override {
    request(PTRACE_SETSIGINFO, Pid, 0L, &Info);
  }
  bool setAgentSegment(pid_t Pid, Registers &At, uint64_t Base) override {
    return archOf(findAbi(&arch::Arch::Mode, At.mode()))
        .SetAgentSegment(Pid, At, Base);
  }
  uint64_t peek(pid_t Pid, arch::Register Which) override {
    return request(PTRACE_PEEKUSER, Pid, offsetOf(Which));
  }
  void poke(pid_t Pid, arch::Register Which, uint64_t Value) override {
    request(PTRACE_POKEUSER, Pid, offsetOf(Which), Value);
  }

  size_t read(pid_t Pid, uint64_t From, char *To, size_t Size) override {
    iovec Here{To, Size}, There{reinterpret_cast<void *>(From), Size};
    ssize_t Done = process_vm_readv(actFor(Pid), &Here, 1, &There, 1, 0);
    if (isDenied(Done))
      return (isVeiled(Pid) ? peekBytes : readSlowly)(Pid, From, To, Size);
    if (Done < 0 && errno != EFAULT && errno != ESRCH)
      failWithErrno("cannot read a variant's memory");
    size_t Got = std::max<ssize_t>(Done, 0);
    return Got == Size
               ? Got
               : Got + readHidden(Pid, From + Got, To + Got, Size - Got);
  }
  size_t write(pid_t Pid, uint64_t To, std::string_view Bytes) override {
    iovec Here{const_cast<char *>(Bytes.data()), Bytes.size()};
    iovec There{reinterpret_cast<void *>(To), Bytes.size()};
    ssize_t Done = process_vm_writev(actFor(Pid), &Here, 1, &There, 1, 0);
    if (isDenied(Done))
      return (isVeiled(Pid) ? pokeBytes : writeSlowly)(Pid, To, Bytes);
    return std::max<ssize_t>(Done, 0);
  }
  void patch(pid_t Pid, uint64_t At, std::string_view Code) override {
    // Writing to this is quicker than ptrace, but can be forbidden.
    if (Code.size() > 2 * sizeof(long))
      if (Descriptor File(
              open(procPath(Pid, "mem").c_str(), O_WRONLY | O_CLOEXEC));
          pwrite(File.get(), Code.data(), Code.size(), At) ==
          ssize_t(Code.size()))
        return;
    if (pokeBytes(Pid, At, Code) != Code.size() && errno != ESRCH)
      failWithErrno("cannot change a variant's code");
  }

  Seconds processorTime(pid_t Process) override {
    return readProcessorTime(Process);
  }
  std::string describe(pid_t Pid, const std::string &Name) override {
    if (Name != "task")
      return readAll(openToRead(procPath(Pid, Name)).get());
    std::string Names;
    for (pid_t Thread : readThreads(Pid))
      Names += std::to_string(Thread) + ' ';
    return Names;
  }
};

} // namespace

Platform &thisHost() {
  static Kernel Only;
  return Only;
}

void startTracing(pid_t Pid) {
  if (ptrace(PTRACE_SEIZE, Pid, 0L, Options) != 0)
    failWithErrno("cannot trace the program (is a debugger attached, or is "
                  "ptrace forbidden here?)");
}

void traceExits(pid_t Pid) {
  request(PTRACE_SETOPTIONS, Pid, 0L, Options | PTRACE_O_TRACEEXIT);
}

} // namespace mvx::monitor
