//===- Injection.cpp - Making a tracee work for the monitor ---------------===//

#include "runtime/monitor/local/layout/Placer.h"
#include "runtime/monitor/trace/Ptrace.h"
#include "runtime/syscalls/Outputs.h"

#include <algorithm>
#include <asm/ldt.h>
#include <linux/seccomp.h>
#include <sys/resource.h>

namespace mvx::monitor {

using namespace tracing;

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
  return SavedRegisters->rip - (SavedCode ? 0 : CallInstructionSize);
}

/// Leads the process through user code to a Call. The call is one that the
/// filter always stops, so no stop is spent on its entry.
void Tracee::runToCall() {
  blockSignals();
  Registers Values = *SavedRegisters;
  Values.rax = MeetingCalls[unsigned(OwnAbi)];
  Values.orig_rax = NoCall;
  Values.rip = callSite();
  setRegisters(Values);
  runToNextCall();
}

void Tracee::runToNextCall() {
  int Signal = 0;
  do {
    request(PTRACE_CONT, Pid, 0L, long(Signal));
    Signal = passOver(wait());
  } while (!AtCall && !Ended);
}

void Tracee::plantLoop() {
  using namespace std::string_view_literals;
  // 1: syscall; xchg %rax, %rsp; jmp 1b
  patch({SavedRegisters->rip}, OwnAbi == Abi::I386
                                   ? "\xcd\x80\x94\xeb\xfb"sv
                                   : "\x0f\x05\x48\x94\xeb\xfa"sv);
  SavedRegisters->orig_rax = NoCall;
  IsInLoop = true;
}

int64_t Tracee::execute() {
  std::optional<int64_t> Result = executePlaced();
  return Result ? *Result : runToResult();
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
  if (!AtCall)
    runToCall();
  Registers Values = *SavedRegisters;
  loadCall(Values, Number, Args);
  Values.orig_rax = Number;
  Values.rip = callSite() + CallInstructionSize;
  if (!IsInLoop) {
    setRegisters(Values);
    return runToResult();
  }
  Values.rsp = MeetingCalls[unsigned(OwnAbi)];
  setRegisters(Values);
  runToNextCall();
  return Ended ? -ESRCH : asResult(registers().rsp);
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

int64_t Tracee::addFilter(const std::vector<sock_filter> &Rules, Remote Room,
                          unsigned Flags) {
  // A struct sock_fprog in the process's word size, followed by the rules.
  unsigned Word = syscalls::wordSize(OwnAbi);
  std::string Bytes(bytesOf(Rules.size()).substr(0, Word));
  Bytes += bytesOf((Room + sizeof(sock_fprog)).Value).substr(0, Word);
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

void Tracee::finishAndRepeat() {
  SavedRegisters->rip -= CallInstructionSize;
  finish(std::exchange(SavedRegisters->orig_rax, NoCall));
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
  SavedRegisters.reset();
  SavedCode.reset();
  IsInLoop = false;
  SavedMask.reset();
}

long Tracee::plantCall(uint64_t Address) {
  long Code = request(PTRACE_PEEKTEXT, Pid, Address);
  request(PTRACE_POKETEXT, Pid, Address,
          (Code & ~0xffffL) | CallInstructions[unsigned(OwnAbi)]);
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
  SavedRegisters->rip += Distance;
  SavedRegisters->rsp = Sp;
  setRegisters(*SavedRegisters);
}

void Tracee::enterNewProgram() {
  Places.reset();
  runToResult();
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

} // namespace mvx::monitor
