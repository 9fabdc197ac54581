//===- Tracee.cpp - One traced process ------------------------------------===//

#include "runtime/monitor/Tracee.h"
#include "runtime/monitor/LayoutPlacer.h"
#include "runtime/monitor/ProcFs.h"
#include "runtime/monitor/Waiter.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <asm/ldt.h>
#include <cerrno>
#include <fcntl.h>
#include <linux/audit.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::monitor {
namespace {

using Registers = user_regs_struct;
using Register = unsigned long long Registers::*;

constexpr Register ArgumentRegisters[2][syscalls::MaxArguments] = {
    {&Registers::rdi, &Registers::rsi, &Registers::rdx, &Registers::r10,
     &Registers::r8, &Registers::r9},
    {&Registers::rbx, &Registers::rcx, &Registers::rdx, &Registers::rsi,
     &Registers::rdi, &Registers::rbp}};

/// `syscall` and `int $0x80`, and the code segments in which they are at home.
constexpr uint16_t CallInstructions[2] = {0x050f, 0x80cd};
constexpr uint64_t CodeSegments[2] = {0x33, 0x23};
constexpr unsigned CallInstructionSize = 2;

/// As a call's number, makes the kernel execute nothing and restart nothing.
constexpr uint64_t NoCall = -1;

template <typename A = long, typename D = long>
long request(__ptrace_request What, pid_t Pid, A Address = 0, D Data = 0) {
  errno = 0;
  long Result = ptrace(What, Pid, Address, Data);
  if (Result == -1 && errno != 0 && errno != ESRCH)
    failWithErrno("ptrace request " + syscalls::hex(What) + " failed");
  return Result;
}

} // namespace

Stop::Stop(int Status) : Kind(End), SignalNumber(0) {
  if (!WIFSTOPPED(Status)) {
    SignalNumber = WIFSIGNALED(Status) ? WTERMSIG(Status) : 0;
    return;
  }
  SignalNumber = WSTOPSIG(Status);
  switch (Status >> 16) {
  case PTRACE_EVENT_SECCOMP:
    Kind = Call;
    break;
  case PTRACE_EVENT_EXEC:
    Kind = Exec;
    break;
  case PTRACE_EVENT_FORK:
  case PTRACE_EVENT_VFORK:
  case PTRACE_EVENT_CLONE:
    Kind = Child;
    break;
  case PTRACE_EVENT_STOP:
    Kind = SignalNumber == SIGTRAP ? Trap : Suspended;
    break;
  default:
    Kind = SignalNumber == (SIGTRAP | 0x80) ? Boundary : Signal;
  }
}

Tracee Tracee::seize(pid_t Pid) {
  long Options = PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP |
                 PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD |
                 PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
  if (ptrace(PTRACE_SEIZE, Pid, 0L, Options) != 0)
    failWithErrno("cannot trace the program (is a debugger attached, or is "
                  "ptrace forbidden here?)");
  return {Pid, Pid, Abi::X86_64};
}

Seconds Tracee::processorTime() const {
  clockid_t Own;
  timespec Used = {};
  if (clock_getcpuclockid(ProcessId, &Own) == 0)
    clock_gettime(Own, &Used);
  return std::chrono::seconds(Used.tv_sec) +
         std::chrono::nanoseconds(Used.tv_nsec);
}

size_t Tracee::read(Remote From, char *To, size_t Size) const {
  iovec Here{To, Size}, There{reinterpret_cast<void *>(From.Value), Size};
  ssize_t Done = Size ? process_vm_readv(Pid, &Here, 1, &There, 1, 0) : 0;
  // To take unreadable variants for equal ones would let anything through.
  if (Done < 0 && errno != EFAULT && errno != ESRCH)
    failWithErrno("cannot read a variant's memory");
  size_t Got = std::max<ssize_t>(Done, 0);
  return Got == Size ? Got : Got + readHidden(From + Got, To + Got, Size - Got);
}

/// Memory that is only writable or executable is closed to process_vm_readv,
/// but not to the kernel when it executes a call.
size_t Tracee::readHidden(Remote From, char *To, size_t Size) const {
  errno = 0;
  ptrace(PTRACE_PEEKDATA, Pid, From.Value & ~uint64_t(sizeof(long) - 1), 0L);
  if (errno != 0)
    return 0;
  uint64_t End = From.Value;
  for (const Mapping &Next : readMappings(Pid))
    if (Next.Accessible && Next.contains(End))
      End = Next.End;
  if (End == From.Value)
    return 0;
  Descriptor Whole = openToRead(procPath(Pid, "mem"));
  return std::max<ssize_t>(
      pread(Whole.get(), To, std::min(Size, End - From.Value), From.Value), 0);
}

size_t Tracee::write(Remote To, std::string_view Bytes) {
  iovec Here{const_cast<char *>(Bytes.data()), Bytes.size()};
  iovec There{reinterpret_cast<void *>(To.Value), Bytes.size()};
  if (Bytes.empty())
    return 0;
  return std::max<ssize_t>(process_vm_writev(Pid, &Here, 1, &There, 1, 0), 0);
}

void Tracee::patch(Remote At, std::string_view Code) {
  for (size_t Done = 0; Done < Code.size(); Done += sizeof(long)) {
    long Word = request(PTRACE_PEEKTEXT, Pid, At.Value + Done);
    Code.copy(reinterpret_cast<char *>(&Word), sizeof(Word), Done);
    request(PTRACE_POKETEXT, Pid, At.Value + Done, Word);
  }
}

Descriptor Tracee::borrow(int Fd) const {
  // Before Linux 6.9 only a main thread has a pidfd, and it may have exited.
  constexpr int ForThread = O_EXCL;
  Descriptor PidFd(
      syscall(SYS_pidfd_open, Pid, Pid == ProcessId ? 0 : ForThread));
  bool IsExact = bool(PidFd);
  if (!IsExact)
    PidFd = Descriptor(syscall(SYS_pidfd_open, ProcessId, 0));
  Descriptor Copy(syscall(SYS_pidfd_getfd, PidFd.get(), Fd, 0));
  if (Copy || (IsExact && errno == EBADF))
    return Copy;
  // Containers often forbid pidfd_getfd. Opening the file again, in the same
  // mode, serves for all but sockets.
  std::string Info =
      readAll(openToRead(procPath(Pid, "fdinfo/" + std::to_string(Fd))).get());
  constexpr std::string_view Label = "flags:";
  size_t At = Info.find(Label);
  if (At == Info.npos)
    return Copy;
  int Mode = std::strtol(&Info[At + Label.size()], nullptr, 8) & O_ACCMODE;
  return Descriptor(open(procPath(Pid, "fd/" + std::to_string(Fd)).c_str(),
                         Mode | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
}

Stop Tracee::noteStatus(int Status) {
  Stop Why(Status);
  Stopped = Why.Kind != Stop::End;
  AtCall = Why.Kind == Stop::Call;
  if (!Stopped)
    Ended = Why;
  return Why;
}

bool Tracee::isStillStopped() const { return Stopped && registers().cs != 0; }

Stop Tracee::wait() {
  if (Ended)
    return *Ended;
  return noteStatus(
      awaitEvent([&](const Event &Next) { return Next.Pid == Pid; }).Status);
}

void Tracee::resume(int Signal) {
  executePlaced();
  if (Interrupting)
    interrupt();
  Stopped = AtCall = false;
  request(PTRACE_CONT, Pid, 0L, long(Signal));
}

void Tracee::resumeToResult() {
  Stopped = AtCall = false;
  request(PTRACE_SYSCALL, Pid);
}

void Tracee::listen() {
  Stopped = false;
  request(PTRACE_LISTEN, Pid);
}

void Tracee::interrupt() { request(PTRACE_INTERRUPT, Pid); }

void Tracee::send(int Signal) {
  if (!Ended)
    tgkill(ProcessId, Pid, Signal);
}

void Tracee::kill() { send(SIGKILL); }

Registers Tracee::registers() const {
  Registers Values = {};
  request(PTRACE_GETREGS, Pid, 0L, &Values);
  return Values;
}

void Tracee::setRegisters(const Registers &Values) {
  request(PTRACE_SETREGS, Pid, 0L, &Values);
}

RawCall Tracee::call() const {
  __ptrace_syscall_info Info = {};
  request(PTRACE_GET_SYSCALL_INFO, Pid, sizeof(Info), &Info);
  RawCall Made;
  Made.CallAbi = Info.arch == AUDIT_ARCH_I386 ? Abi::I386 : Abi::X86_64;
  Made.Number =
      Info.op == PTRACE_SYSCALL_INFO_SECCOMP ? Info.seccomp.nr : NoCall;
  std::ranges::copy(Info.seccomp.args, Made.Registers.begin());
  Made.Ip = Info.instruction_pointer;
  Made.Sp = Info.stack_pointer;
  return Made;
}

void Tracee::skip(int64_t Result) {
  setNumber(NoCall);
  setResult(Result);
}

void Tracee::rewind() {
  Registers Values = registers();
  Values.rax = std::exchange(Values.orig_rax, NoCall);
  Values.rip -= CallInstructionSize;
  setRegisters(Values);
}

void Tracee::setArgument(unsigned Index, uint64_t Value) {
  Registers Values = registers();
  Values.*ArgumentRegisters[unsigned(OwnAbi)][Index] = Value;
  setRegisters(Values);
}

void Tracee::setArguments(const Arguments &Args) {
  Registers Values = registers();
  loadCall(Values, Values.rax, Args);
  setRegisters(Values);
}

void Tracee::setNumber(uint64_t Number) {
  request(PTRACE_POKEUSER, Pid, offsetof(Registers, orig_rax), Number);
}

void Tracee::jump(uint64_t Address) {
  request(PTRACE_POKEUSER, Pid, offsetof(Registers, rip), Address);
}

void Tracee::armProbe(uint64_t Number) {
  setNumber(Number);
  rewind();
}

void Tracee::disarmProbe(int64_t Result) {
  Registers Values = registers();
  Values.rax = Result;
  Values.rip += CallInstructionSize;
  setRegisters(Values);
}

pid_t Tracee::otherThread() const {
  unsigned long Message = 0;
  request(PTRACE_GETEVENTMSG, Pid, 0L, &Message);
  return Message;
}

int64_t Tracee::result() const {
  int64_t Value = request(PTRACE_PEEKUSER, Pid, offsetof(Registers, rax));
  if (OwnAbi == Abi::X86_64)
    return Value;
  return syscalls::isError(int32_t(Value)) ? int64_t(int32_t(Value))
                                           : int64_t(uint32_t(Value));
}

void Tracee::setResult(int64_t Result) {
  request(PTRACE_POKEUSER, Pid, offsetof(Registers, rax), Result);
}

bool Tracee::isInInterruptedCall() const {
  return int32_t(registers().orig_rax) >= 0 &&
         syscalls::isInterruption(result());
}

int64_t Tracee::runToResult(bool Entered) {
  for (;;) {
    resumeToResult();
    Stop Why = wait();
    if (Why.Kind == Stop::End)
      return -ESRCH;
    if (Why.Kind == Stop::Boundary && std::exchange(Entered, true))
      return result();
    if (Why.Kind == Stop::Signal && Why.SignalNumber != SIGSTOP)
      fail("a variant got " + syscalls::signalName(Why.SignalNumber) +
           " while it worked for the monitor");
    if (Why.Kind == Stop::Exec)
      return 0;
    MissedStopSignal |= Why.Kind == Stop::Signal || Why.Kind == Stop::Suspended;
  }
}

int64_t Tracee::execute() {
  std::optional<int64_t> Result = executePlaced();
  return Result ? *Result : runToResult(true);
}

bool Tracee::isForPlaces(uint64_t Number) const {
  return Places &&
         std::ranges::count(Placer::numbers(OwnAbi), uint32_t(Number));
}

std::optional<int64_t> Tracee::executePlaced() {
  if (!Places || !AtCall)
    return std::nullopt;
  Registers Values = registers();
  if (!Values.cs || !isForPlaces(Values.orig_rax))
    return std::nullopt;
  Arguments Args;
  for (unsigned I = 0; I != syscalls::MaxArguments; ++I)
    Args[I] = Values.*ArgumentRegisters[unsigned(OwnAbi)][I];
  SavedRegisters = Values;
  int64_t Result = inject(uint32_t(Values.orig_rax), Args);
  finish(Result);
  return Result;
}

void Tracee::loadCall(Registers &Values, uint64_t Number,
                      const Arguments &Args) const {
  Values.rax = Number;
  for (unsigned I = 0; I != syscalls::MaxArguments; ++I)
    Values.*ArgumentRegisters[unsigned(OwnAbi)][I] = Args[I];
}

uint64_t Tracee::signalMask() const {
  uint64_t Mask = 0;
  request(PTRACE_GETSIGMASK, Pid, sizeof(Mask), &Mask);
  return Mask;
}

void Tracee::setSignalMask(uint64_t Mask) {
  request(PTRACE_SETSIGMASK, Pid, sizeof(Mask), &Mask);
}

void Tracee::blockSignals() {
  if (SavedMask)
    return;
  SavedMask = signalMask();
  setSignalMask(UINT64_MAX);
}

int64_t Tracee::inject(uint64_t Number, const Arguments &Args) {
  return isForPlaces(Number) ? Places->perform(*this, Number, Args)
                             : injectAsIs(Number, Args);
}

int64_t Tracee::injectAsIs(uint64_t Number, const Arguments &Args) {
  if (!SavedRegisters)
    SavedRegisters = registers();
  Registers Values = *SavedRegisters;
  loadCall(Values, Number, Args);
  bool Entered = AtCall;
  if (Entered) {
    Values.orig_rax = Number;
  } else {
    // The way to the next call leads through user code.
    blockSignals();
    Values.orig_rax = NoCall;
    Values.rip -= SavedCode ? 0 : CallInstructionSize;
    if (DetourSite)
      Values.rip = DetourSite;
  }
  setRegisters(Values);
  return runToResult(Entered);
}

int64_t Tracee::inject(std::string_view Name, const Arguments &Args) {
  return inject(syscalls::findRow(Name, Args)->number(OwnAbi), Args);
}

int64_t Tracee::map(const Arguments &Args) {
  return inject(OwnAbi == Abi::I386 ? "mmap2" : "mmap", Args);
}

int64_t Tracee::makeMemoryFile(uint64_t Name, bool IsExecutable) {
  auto Make = [&] {
    int64_t Fd = IsExecutable
                     ? inject("memfd_create", {Name, ExecutableFileFlags})
                     : -EINVAL;
    return Fd == -EINVAL ? inject("memfd_create", {Name, MemoryFileFlags}) : Fd;
  };
  int64_t Fd = Make();
  rlimit Usual = {};
  if (Fd != -EMFILE || prlimit(Pid, RLIMIT_NOFILE, nullptr, &Usual) != 0)
    return Fd;
  rlimit Raised = {Usual.rlim_max, Usual.rlim_max};
  prlimit(Pid, RLIMIT_NOFILE, &Raised, nullptr);
  Fd = Make();
  prlimit(Pid, RLIMIT_NOFILE, &Usual, nullptr);
  return Fd;
}

int64_t Tracee::injectExec(const Arguments &Args) {
  int64_t Result = inject("execveat", Args);
  if (Result == 0)
    restoreSignals();
  return Result;
}

void Tracee::setAgentSegment(uint64_t Base) {
  if (!SavedRegisters)
    SavedRegisters = registers();
  if (OwnAbi == Abi::X86_64) {
    SavedRegisters->gs_base = Base;
    return;
  }
  // The last of the three descriptors that a thread has. C libraries take the
  // first.
  constexpr unsigned Entry = 14, UserLevel = 3;
  user_desc Segment = {};
  Segment.entry_number = Entry;
  Segment.base_addr = Base;
  Segment.limit = 0xfffff;
  Segment.seg_32bit = Segment.limit_in_pages = Segment.useable = 1;
  request(PTRACE_SET_THREAD_AREA, Pid, long(Entry), &Segment);
  SavedRegisters->fs = Entry * 8 + UserLevel;
  SavedRegisters->fs_base = Base;
}

void Tracee::finish(int64_t Result) {
  SavedRegisters->rax = Result;
  setRegisters(*SavedRegisters);
  if (SavedCode)
    request(PTRACE_POKETEXT, Pid, SavedRegisters->rip, *SavedCode);
  restoreSignals();
}

void Tracee::endDetour() {
  DetourSite = 0;
  if (SavedRegisters)
    finish(SavedRegisters->rax);
}

/// Ends a series of injected calls.
void Tracee::restoreSignals() {
  if (SavedMask)
    setSignalMask(*SavedMask);
  if (std::exchange(MissedStopSignal, false))
    send(SIGSTOP);
  SavedRegisters.reset();
  SavedCode.reset();
  SavedMask.reset();
}

long Tracee::plantCall(uint64_t Address) {
  long Code = request(PTRACE_PEEKTEXT, Pid, Address);
  request(PTRACE_POKETEXT, Pid, Address,
          (Code & ~0xffffL) | CallInstructions[unsigned(OwnAbi)]);
  return Code;
}

int Tracee::awaitExec(bool PassSignals) {
  for (;;) {
    Stop Why = wait();
    switch (Why.Kind) {
    case Stop::End:
      return ESRCH;
    case Stop::Exec:
      return 0;
    case Stop::Boundary:
      if (int64_t Result = result(); syscalls::isError(Result))
        return -Result;
      resume();
      break;
    case Stop::Call:
      resumeToResult();
      break;
    case Stop::Suspended:
      listen();
      break;
    default:
      resume(Why.Kind == Stop::Signal && PassSignals ? Why.SignalNumber : 0);
    }
  }
}

void Tracee::moveStart(uint64_t Distance, uint64_t Sp) {
  SavedRegisters->rip += Distance;
  SavedRegisters->rsp = Sp;
  setRegisters(*SavedRegisters);
}

void Tracee::enterNewProgram() {
  Places.reset();
  runToResult(true);
  SavedRegisters = registers();
  OwnAbi = SavedRegisters->cs == CodeSegments[unsigned(Abi::I386)]
               ? Abi::I386
               : Abi::X86_64;
  SavedCode = plantCall(SavedRegisters->rip);
}

void Tracee::forceExit(int Status, uint64_t Spare) {
  constexpr uint64_t TrapFlag = 0x100;
  Registers Values = registers();
  if (!Spare)
    Spare = Values.rip;
  plantCall(Spare);
  blockSignals();
  loadCall(Values, syscalls::findRow("exit_group")->number(OwnAbi),
           {uint64_t(Status)});
  Values.orig_rax = NoCall;
  Values.rip = Spare;
  Values.cs = CodeSegments[unsigned(OwnAbi)];
  Values.eflags &= ~TrapFlag;
  // At a stop inside a call, the result would still replace the number. So the
  // registers are set again at a stop on the way out.
  setRegisters(Values);
  interrupt();
  constexpr unsigned MaxStops = 8;
  unsigned Stops = 0;
  for (resume(); wait().Kind != Stop::End; resume())
    if (++Stops > MaxStops)
      kill();
    else if (!AtCall)
      setRegisters(Values);
}

siginfo_t Tracee::signalInfo() const {
  siginfo_t Info = {};
  request(PTRACE_GETSIGINFO, Pid, 0L, &Info);
  return Info;
}

void Tracee::setSignalInfo(const siginfo_t &Info) {
  request(PTRACE_SETSIGINFO, Pid, 0L, &Info);
}

unsigned Tracee::counterInstructionSize() const {
  std::string Code = fetch({ip()}, 3);
  return Code.starts_with("\x0f\x31") ? 2 : Code == "\x0f\x01\xf9" ? 3 : 0;
}

void Tracee::emulateCounter(uint64_t Value) {
  unsigned Size = counterInstructionSize();
  Registers Values = registers();
  Values.rax = uint32_t(Value);
  Values.rdx = Value >> 32;
  if (Size == 3)
    Values.rcx = 0; // rdtscp also names the processor.
  Values.rip += Size;
  setRegisters(Values);
}

} // namespace mvx::monitor
