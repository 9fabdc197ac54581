//===- Tracee.cpp - One traced process ------------------------------------===//

#include "runtime/monitor/trace/Tracee.h"
#include "runtime/abi/agent.h"
#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/monitor/trace/Waiter.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::monitor {

using arch::NoCall, arch::Registers;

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
  startTracing(Pid);
  return {Pid, Pid, arch::Native};
}

size_t Tracee::read(Remote From, char *To, size_t Size) const {
  return Size ? Holder->read(Pid, From.Value, To, Size) : 0;
}

size_t Tracee::write(Remote To, std::string_view Bytes) {
  return Bytes.empty() ? 0 : Holder->write(Pid, To.Value, Bytes);
}

void Tracee::patch(Remote At, std::string_view Code) {
  Holder->patch(Pid, At.Value, Code);
}

/// Nothing if the host denies it. No descriptor if Fd is not open.
static std::optional<Descriptor> copyFrom(pid_t Thread, pid_t Process, int Fd) {
  if (!hostAllows("pidfd_open") || !hostAllows("pidfd_getfd"))
    return std::nullopt;
  Thread = actFor(Thread);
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
  if (isVeiled(Pid))
    fail("cannot use the program's descriptor " + std::to_string(Fd) +
         VeilAdvice);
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
  if (Why.Kind == Stop::Exec)
    forgetIdentity(Pid);
  LastStop = Why;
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
  Holder->resume(Pid, Platform::Freely, Signal);
}

void Tracee::resumeToResult(int Signal) {
  Stopped = AtCall = false;
  Holder->resume(Pid, Platform::ToResult, Signal);
}

Stop Tracee::awaitUninterrupted() {
  for (;; resumeToResult()) {
    Stop Why = wait();
    if (Why.Kind != Stop::Boundary || !syscalls::isInterruption(result()))
      return Why;
    do
      Holder->resume(Pid, Platform::Freely, 0);
    while (wait().Kind != Stop::Call && !Ended);
    if (Ended)
      return *Ended;
  }
}

void Tracee::listen() {
  Stopped = false;
  Holder->resume(Pid, Platform::Listening, 0);
}

void Tracee::interrupt() { Holder->interrupt(Pid); }

void Tracee::send(int Signal) {
  if (!Ended)
    Holder->send(ProcessId, Pid, Signal);
}

void Tracee::kill() { send(SIGKILL); }

Registers Tracee::registers() const { return Holder->registers(Pid); }

void Tracee::setRegisters(const Registers &Values) {
  Holder->setRegisters(Pid, Values);
}

RawCall Tracee::call() const { return Holder->call(Pid); }

void Tracee::skip(int64_t Result) {
  setNumber(NoCall);
  setResult(Result);
}

void Tracee::rewind() {
  Registers Values = registers();
  Values.repeatCall();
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
  Holder->poke(Pid, arch().Number, Number);
}

void Tracee::jump(uint64_t Address) { Holder->poke(Pid, arch().Ip, Address); }

void Tracee::armProbe() {
  setNumber(meetingCall(OwnAbi));
  rewind();
}

void Tracee::disarmProbe(int64_t Result) {
  Registers Values = registers();
  Values.result() = Result;
  Values.ip() += Values.callSize();
  setRegisters(Values);
}

pid_t Tracee::otherThread() const {
  pid_t Message = Holder->otherThread(Pid);
  // If it has been killed since, the message is its exit status.
  return isStillStopped() ? Message : 0;
}

int64_t Tracee::result() const {
  return asResult(Holder->peek(Pid, arch().Result));
}

int64_t Tracee::asResult(int64_t Value) const {
  if (arch().WordSize == 8)
    return Value;
  return syscalls::isError(int32_t(Value)) ? int64_t(int32_t(Value))
                                           : int64_t(uint32_t(Value));
}

void Tracee::setResult(int64_t Result) {
  Holder->poke(Pid, arch().Result, Result);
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

uint64_t Tracee::signalMask() const { return Holder->signalMask(Pid); }

void Tracee::setSignalMask(uint64_t Mask) { Holder->setSignalMask(Pid, Mask); }

siginfo_t Tracee::signalInfo() const { return Holder->signalInfo(Pid); }

void Tracee::setSignalInfo(const siginfo_t &Info) {
  Holder->setSignalInfo(Pid, Info);
}

void Tracee::emulateCounter(uint64_t Value) {
  Registers Values = registers();
  arch::emulateCounter(Values, Value,
                       counterInstructionSize(*this, Values.ip()));
  setRegisters(Values);
}

} // namespace mvx::monitor
