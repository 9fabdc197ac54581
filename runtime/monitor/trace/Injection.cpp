//===- Injection.cpp - Making a tracee work for the monitor ---------------===//

#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/trace/CodeRequests.h"
#include "runtime/monitor/trace/Filter.h"
#include "runtime/monitor/trace/Lane.h"
#include "runtime/monitor/trace/Tracee.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/resource.h>

namespace mvx::monitor {

using arch::NoCall, arch::Registers;

/// Deals with a stop that comes between the monitor and the one it waits for,
/// and returns the signal to resume with.
///
/// A traced process can work while it counts as suspended. So SIGSTOP takes its
/// course, and the kernel alone keeps track of whether a SIGCONT has ended it.
int Tracee::passOver(Stop Why) {
  if (Why.Kind == Stop::Signal && Why.SignalNumber != SIGSTOP)
    fail("a variant got " + syscalls::signalName(Why.SignalNumber) +
         " while it worked for the monitor");
  MayBeSuspended |= Why.Kind == Stop::Suspended && !IsFollower;
  return Why.Kind == Stop::Signal && !IsFollower ? SIGSTOP : 0;
}

int64_t Tracee::runToResult() {
  for (int Signal = 0;;) {
    resumeToResult(Signal);
    Stop Why = wait();
    if (Why.Kind == Stop::End)
      return -ESRCH;
    if (Why.Kind == Stop::Boundary)
      return result();
    if (Why.Kind == Stop::Exec)
      return 0;
    Signal = passOver(Why);
  }
}

/// The instruction that makes the injected calls.
uint64_t Tracee::callSite() const {
  if (DetourSite)
    return DetourSite;
  return SavedRegisters->ip() - (SavedCode ? 0 : SavedRegisters->callSize());
}

/// Leads the process through user code to a Call. The call is one that the
/// filter always stops, so no stop is spent on its entry.
void Tracee::runToCall() {
  blockSignals();
  Registers Values = *SavedRegisters;
  Values.nextNumber() = meetingCall(OwnAbi);
  Values.number() = NoCall;
  Values.ip() = callSite();
  setRegisters(Values);
  runToNextCall();
}

void Tracee::runToNextCall() {
  int Signal = 0;
  do {
    Holder->resume(Pid, Platform::Freely, Signal);
    Signal = passOver(wait());
  } while (!AtCall && !Ended);
}

void Tracee::plantLoop() {
  if (arch().CallLoop.empty())
    return;
  patch({SavedRegisters->ip()}, arch().CallLoop);
  SavedRegisters->number() = NoCall;
  IsInLoop = true;
}

int64_t Tracee::execute() {
  std::optional<int64_t> Result = executePlaced();
  return Result ? *Result : runToResult();
}

bool Tracee::isForPlaces(uint64_t Number) const {
  return Places && Places->takes(OwnAbi, Number);
}

bool Tracee::isWithheld(uint64_t Number, const Arguments &Values) const {
  return Withheld && CodeRequests::isOne(OwnAbi, Number, Values);
}

std::optional<int64_t> Tracee::executePlaced() {
  if ((!Places && !Withheld) || !AtCall)
    return std::nullopt;
  Registers Values = registers();
  Arguments Args;
  for (unsigned I = 0; I != syscalls::MaxArguments; ++I)
    Args[I] = Values.*arch().ArgumentRegisters[I];
  if (!Values.mode() || (!isForPlaces(Values.number()) &&
                         !isWithheld(uint32_t(Values.number()), Args)))
    return std::nullopt;
  SavedRegisters = Values;
  int64_t Result = inject(uint32_t(Values.number()), Args);
  finish(Result);
  return Result;
}

void Tracee::blockSignals() {
  if (SavedMask)
    return;
  SavedMask = signalMask();
  setSignalMask(UINT64_MAX);
}

int64_t Tracee::inject(uint64_t Number, const Arguments &Args) {
  if (isWithheld(Number, Args))
    return Withheld->perform(*this, Number, Args);
  return isForPlaces(Number) ? Places->perform(*this, Number, Args)
                             : injectAsIs(Number, Args);
}

int64_t Tracee::injectAsIs(uint64_t Number, const Arguments &Args) {
  if (!SavedRegisters)
    SavedRegisters = registers();
  if (!AtCall)
    runToCall();
  Registers Values = *SavedRegisters;
  loadCall(Values, Number, Args);
  Values.number() = Number;
  Values.ip() = callSite() + Values.callSize();
  if (!IsInLoop) {
    setRegisters(Values);
    return runToResult();
  }
  Values.sp() = meetingCall(OwnAbi);
  setRegisters(Values);
  runToNextCall();
  return Ended ? -ESRCH : asResult(registers().sp());
}

int64_t Tracee::inject(std::string_view Name, const Arguments &Args) {
  return inject(syscalls::findRow(Name, Args)->number(OwnAbi), Args);
}

int64_t Tracee::injectForCode(std::string_view Name, const Arguments &Args) {
  std::shared_ptr<CodeRequests> Kept = std::exchange(Withheld, nullptr);
  int64_t Result = inject(Name, Args);
  Withheld = std::move(Kept);
  return Result;
}

int64_t Tracee::map(const Arguments &Args) {
  return inject(arch().MapCall, Args);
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
  if (Fd != -EMFILE ||
      prlimit(actFor(Pid), RLIMIT_NOFILE, nullptr, &Usual) != 0)
    return Fd;
  rlimit Raised = {Usual.rlim_max, Usual.rlim_max};
  prlimit(actFor(Pid), RLIMIT_NOFILE, &Raised, nullptr);
  Fd = Make();
  prlimit(actFor(Pid), RLIMIT_NOFILE, &Usual, nullptr);
  return Fd;
}

int64_t Tracee::addFilter(const std::vector<sock_filter> &Rules, Remote Room,
                          unsigned Flags) {
  return addFilterAsIs(IsFollower ? Rules : laterWithLane(Rules, lane()), Room,
                       Flags);
}

int64_t Tracee::addFilterAsIs(const std::vector<sock_filter> &Rules,
                              Remote Room, unsigned Flags) {
  // A struct sock_fprog in the process's word size, followed by the rules.
  std::string Bytes =
      arch::encode(Rules.size(), arch().WordSize) +
      arch::encode(Room.Value + sizeof(sock_fprog), arch().WordSize);
  Bytes.resize(sizeof(sock_fprog));
  for (const sock_filter &Rule : Rules)
    Bytes += bytesOf(Rule);
  if (Bytes.size() > PageSize)
    return -E2BIG;
  write(Room, Bytes);
  return inject("seccomp",
                {SECCOMP_SET_MODE_FILTER,
                 Flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, Room.Value});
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
  if (!Holder->setAgentSegment(Pid, *SavedRegisters, Base))
    failWithErrno("cannot set the segment of a variant's agent");
}

/// The function is entered as if it were a signal handler: its return address
/// is at code for rt_sigreturn, and above that are the registers at the call.
/// An unwinder knows that code by its bytes, and so finds the frames beyond.
void Tracee::divert(uint64_t Function, const Arguments &Values) {
  Registers At = registers();
  uint64_t Return = injectForCode(
      arch().MapCall, {0, PageSize, PROT_READ | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS, uint64_t(-1), 0});
  finish(0);
  // An unwinder also looks up the byte before a return address.
  Return += 16;
  if (!fetch({Return}, 1).empty())
    patch({Return}, arch().SignalReturn);

  std::string Frame = arch::encode(Return, arch().WordSize);
  for (uint64_t Value : arch().EnterHandler(At, Values))
    Frame += arch::encode(Value, arch().WordSize);
  At.sp() = arch::pushFrame(At.sp(), Frame.size(), arch().WordSize);
  write({At.sp()}, Frame);
  At.ip() = Function;
  At.number() = NoCall;
  setRegisters(At);
}

void Tracee::finish(int64_t Result) {
  SavedRegisters->result() = Result;
  setRegisters(*SavedRegisters);
  if (SavedCode)
    patch({SavedRegisters->ip()}, bytesOf(*SavedCode));
  restoreSignals();
}

void Tracee::finishAndRepeat() {
  SavedRegisters->repeatCall();
  finish(SavedRegisters->result());
}

void Tracee::endDetour() {
  DetourSite = 0;
  if (SavedRegisters)
    finish(SavedRegisters->result());
}

/// Ends a series of injected calls.
void Tracee::restoreSignals() {
  if (SavedMask)
    setSignalMask(*SavedMask);
  SavedRegisters.reset();
  SavedCode.reset();
  IsInLoop = false;
  SavedMask.reset();
}

long Tracee::plantCall(uint64_t Address) {
  long Code = fetchNumber({Address}, sizeof(long));
  patch({Address}, arch().CallInstruction);
  return Code;
}

std::optional<int> Tracee::stepToExec(Stop Why, bool PassSignals) {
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
  return std::nullopt;
}

void Tracee::moveStart(uint64_t Distance, uint64_t Sp) {
  SavedRegisters->ip() += Distance;
  SavedRegisters->sp() = Sp;
  setRegisters(*SavedRegisters);
}

void Tracee::replaceStart(uint64_t Entry) {
  DetourSite = 0;
  SavedRegisters->ip() = Entry;
  SavedCode = plantCall(Entry);
}

void Tracee::enterNewProgram() {
  Places.reset();
  Withheld.reset();
  runToResult();
  SavedRegisters = registers();
  OwnAbi = findAbi(&arch::Arch::Mode, SavedRegisters->mode());
  SavedCode = plantCall(SavedRegisters->ip());
}

void Tracee::forceExit(int Status, uint64_t Spare) {
  Registers Values = registers();
  if (!Spare)
    Spare = Values.ip();
  plantCall(Spare);
  blockSignals();
  loadCall(Values, numberOf(OwnAbi, "exit_group"), {uint64_t(Status)});
  Values.number() = NoCall;
  Values.ip() = Spare;
  resetMode(Values, arch().Mode);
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

// The kernel resets the handler of a fault that is blocked.
void Tracee::forceCrash() {
  Registers Original = SavedRegisters.value_or(registers()), Wild = Original;
  Wild.number() = NoCall;
  Wild.ip() = arch().WordSize == 8 ? -PageSize : uint32_t(-PageSize);
  setSignalMask(UINT64_MAX);
  setRegisters(Wild);
  Places.reset();
  Withheld.reset();
  constexpr unsigned MaxStops = 8;
  unsigned Stops = 0;
  for (int Signal = 0; !Ended;) {
    resume(Signal);
    Stop Why = wait();
    Signal =
        Why.Kind == Stop::Signal && Why.SignalNumber == SIGSEGV ? SIGSEGV : 0;
    if (Signal)
      setRegisters(Original);
    // The first process of a PID namespace survives, as long as it is traced.
    if (++Stops > MaxStops)
      kill();
  }
}

} // namespace mvx::monitor
