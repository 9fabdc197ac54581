//===- Tracee.cpp - One traced process ------------------------------------===//

#include "runtime/monitor/trace/Tracee.h"
#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/monitor/trace/Ptrace.h"
#include "runtime/monitor/trace/Waiter.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace tracing;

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

constexpr long Options = PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP |
                         PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD |
                         PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                         PTRACE_O_TRACECLONE;

void Tracee::stopAtExit() {
  request(PTRACE_SETOPTIONS, Pid, 0L, Options | PTRACE_O_TRACEEXIT);
}

Tracee Tracee::seize(pid_t Pid) {
  if (ptrace(PTRACE_SEIZE, Pid, 0L, Options) != 0)
    failWithErrno("cannot trace the program (is a debugger attached, or is "
                  "ptrace forbidden here?)");
  return {Pid, Pid, arch::Native};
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
  // Writing to this is quicker than ptrace, but can be forbidden.
  if (Code.size() > 2 * sizeof(long))
    if (Descriptor File(
            open(procPath(Pid, "mem").c_str(), O_WRONLY | O_CLOEXEC));
        pwrite(File.get(), Code.data(), Code.size(), At.Value) ==
        ssize_t(Code.size()))
      return;
  for (size_t Done = 0; Done < Code.size(); Done += sizeof(long)) {
    long Word = request(PTRACE_PEEKTEXT, Pid, At.Value + Done);
    Code.copy(reinterpret_cast<char *>(&Word), sizeof(Word), Done);
    request(PTRACE_POKETEXT, Pid, At.Value + Done, Word);
  }
}

/// Nothing if the host denies it. No descriptor if Fd is not open.
static std::optional<Descriptor> copyFrom(pid_t Thread, pid_t Process, int Fd) {
  if (!hostAllows("pidfd_open") || !hostAllows("pidfd_getfd"))
    return std::nullopt;
  // Before Linux 6.9 only a main thread has a pidfd, and it may have exited.
  constexpr int ForThread = O_EXCL;
  Descriptor PidFd(
      syscall(SYS_pidfd_open, Thread, Thread == Process ? 0 : ForThread));
  bool IsExact = bool(PidFd);
  if (!IsExact)
    PidFd = Descriptor(syscall(SYS_pidfd_open, Process, 0));
  Descriptor Copy(syscall(SYS_pidfd_getfd, PidFd.get(), Fd, 0));
  if (Copy || (IsExact && errno == EBADF))
    return Copy;
  return std::nullopt;
}

/// This serves for all but sockets.
static Descriptor openAgain(const std::string &Link, int Flags) {
  return Descriptor(
      open(Link.c_str(), Flags | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
}

Descriptor Tracee::borrowFor(int Fd, int Flags) const {
  if (std::optional<Descriptor> Copy = copyFrom(Pid, ProcessId, Fd))
    return std::move(*Copy);
  return openAgain(procPath(Pid, "fd/" + std::to_string(Fd)), Flags);
}

Descriptor Tracee::borrow(int Fd) const {
  if (std::optional<Descriptor> Copy = copyFrom(Pid, ProcessId, Fd))
    return std::move(*Copy);
  std::string Info =
      readAll(openToRead(procPath(Pid, "fdinfo/" + std::to_string(Fd))).get());
  constexpr std::string_view Label = "flags:";
  size_t At = Info.find(Label);
  if (At == Info.npos)
    return Descriptor();
  int Flags = int(std::strtol(&Info[At + Label.size()], nullptr, 8));
  std::string Link = procPath(Pid, "fd/" + std::to_string(Fd));
  Descriptor File = openAgain(Link, Flags & (O_ACCMODE | O_PATH));
  if (!File && errno == EACCES && isStillStopped())
    fail("cannot open the program's file " + syscalls::escape(readLink(Link)) +
         ": Permission denied; the monitor needs the host to allow "
         "pidfd_getfd for this file");
  return File;
}

Stop Tracee::noteStatus(int Status) {
  Stop Why(Status);
  Stopped = Why.Kind != Stop::End;
  AtCall = Why.Kind == Stop::Call;
  if (Why.Kind == Stop::Trap || Why.Kind == Stop::Suspended)
    MayBeSuspended = false;
  if (!Stopped)
    Ended = Why;
  if (auto Before = std::exchange(ChangedArgument, std::nullopt))
    setArgument(Before->first, Before->second);
  if (Why.Kind == Stop::Signal && Why.SignalNumber == SIGSYS &&
      redirectMeeting())
    return wait();
  return Why;
}

/// If the filter has trapped MVX_SYS_MEET, resumes with the marked call.
bool Tracee::redirectMeeting() {
  constexpr int FromSeccomp = 1;
  siginfo_t Info = signalInfo();
  if (Info.si_code != FromSeccomp || Info.si_syscall != MVX_SYS_MEET)
    return false;
  setArgument(0, registers().*arch().ArgumentRegisters[0] + MVX_MEET_MARK);
  armProbe();
  resume();
  return true;
}

bool Tracee::isStillStopped() const {
  if (!Stopped)
    return false;
  siginfo_t Info = signalInfo();
  return Info.si_signo && Info.si_code != (SIGTRAP | PTRACE_EVENT_EXIT << 8);
}

Stop Tracee::wait() {
  if (Ended)
    return *Ended;
  return noteStatus(awaitEventOf(Pid).Status);
}

void Tracee::resume(int Signal) {
  executePlaced();
  if (Interrupting || MayBeSuspended)
    interrupt();
  Stopped = AtCall = false;
  request(PTRACE_CONT, Pid, 0L, long(Signal));
}

void Tracee::resumeToResult(int Signal) {
  Stopped = AtCall = false;
  request(PTRACE_SYSCALL, Pid, 0L, long(Signal));
}

Stop Tracee::awaitUninterrupted() {
  for (;; resumeToResult()) {
    Stop Why = wait();
    if (Why.Kind != Stop::Boundary || !syscalls::isInterruption(result()))
      return Why;
    do
      request(PTRACE_CONT, Pid, 0L, 0L);
    while (wait().Kind != Stop::Call && !Ended);
    if (Ended)
      return *Ended;
  }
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
  // They are empty if they were read just as the thread was killed.
  if (Values.cs)
    request(PTRACE_SETREGS, Pid, 0L, &Values);
}

RawCall Tracee::call() const {
  __ptrace_syscall_info Info = {};
  request(PTRACE_GET_SYSCALL_INFO, Pid, sizeof(Info), &Info);
  RawCall Made;
  Made.CallAbi = findAbi(&arch::Arch::Audit, Info.arch);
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
  Values.nextNumber() = std::exchange(Values.number(), NoCall);
  Values.ip() -= CallInstructionSize;
  setRegisters(Values);
}

void Tracee::setArgument(unsigned Index, uint64_t Value) {
  Registers Values = registers();
  Values.*arch().ArgumentRegisters[Index] = Value;
  setRegisters(Values);
}

void Tracee::changeArgumentForCall(unsigned Index, uint64_t Value) {
  ChangedArgument.emplace(Index, registers().*arch().ArgumentRegisters[Index]);
  setArgument(Index, Value);
}

void Tracee::setArguments(const Arguments &Args) {
  Registers Values = registers();
  loadCall(Values, Values.nextNumber(), Args);
  setRegisters(Values);
}

void Tracee::setNumber(uint64_t Number) {
  request(PTRACE_POKEUSER, Pid, arch::NumberOffset, Number);
}

void Tracee::jump(uint64_t Address) {
  request(PTRACE_POKEUSER, Pid, arch::IpOffset, Address);
}

void Tracee::armProbe() {
  setNumber(meetingCall(OwnAbi));
  rewind();
}

void Tracee::disarmProbe(int64_t Result) {
  Registers Values = registers();
  Values.result() = Result;
  Values.ip() += CallInstructionSize;
  setRegisters(Values);
}

pid_t Tracee::otherThread() const {
  unsigned long Message = 0;
  request(PTRACE_GETEVENTMSG, Pid, 0L, &Message);
  // If it has been killed since, the message is its exit status.
  return isStillStopped() ? Message : 0;
}

int64_t Tracee::result() const {
  return asResult(request(PTRACE_PEEKUSER, Pid, arch::ResultOffset));
}

int64_t Tracee::asResult(int64_t Value) const {
  if (arch().WordSize == 8)
    return Value;
  return syscalls::isError(int32_t(Value)) ? int64_t(int32_t(Value))
                                           : int64_t(uint32_t(Value));
}

void Tracee::setResult(int64_t Result) {
  request(PTRACE_POKEUSER, Pid, arch::ResultOffset, Result);
}

bool Tracee::isInInterruptedCall() const {
  return int32_t(registers().number()) >= 0 &&
         syscalls::isInterruption(result());
}

void Tracee::loadCall(Registers &Values, uint64_t Number,
                      const Arguments &Args) const {
  Values.nextNumber() = Number;
  for (unsigned I = 0; I != syscalls::MaxArguments; ++I)
    Values.*arch().ArgumentRegisters[I] = Args[I];
}

uint64_t Tracee::signalMask() const {
  uint64_t Mask = 0;
  request(PTRACE_GETSIGMASK, Pid, sizeof(Mask), &Mask);
  return Mask;
}

void Tracee::setSignalMask(uint64_t Mask) {
  request(PTRACE_SETSIGMASK, Pid, sizeof(Mask), &Mask);
}

siginfo_t Tracee::signalInfo() const {
  siginfo_t Info = {};
  request(PTRACE_GETSIGINFO, Pid, 0L, &Info);
  return Info;
}

void Tracee::setSignalInfo(const siginfo_t &Info) {
  request(PTRACE_SETSIGINFO, Pid, 0L, &Info);
}

void Tracee::emulateCounter(uint64_t Value) {
  Registers Values = registers();
  Values.emulateCounter(Value, counterInstructionSize(*this, Values.ip()));
  setRegisters(Values);
}

} // namespace mvx::monitor
