//===- ForcedSignals.cpp - Faults that only the monitor causes ------------===//

#include "runtime/monitor/local/ForcedSignals.h"
#include "runtime/monitor/local/Variant.h"
#include "runtime/monitor/trace/Waiter.h"
#include "runtime/syscalls/Shape.h"

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

constexpr uint64_t Default = 0, Ignore = 1;
constexpr int Numbers[] = {SIGTRAP, SIGBUS, SIGSEGV};

void undoForcedSignal(Variant &V, int Signal) {
  if (V.BlockedSignals & signalBit(Signal))
    V.Process.setSignalMask(V.Process.signalMask() | signalBit(Signal));
}

bool isForcedOut(const Variant &V, int Signal) {
  uint64_t Bit = signalBit(Signal) & ForcedSignals::All & V.BlockedSignals;
  return Bit && !(V.Process.signalMask() & Bit);
}

void foreseeSignalMask(Variant &V) {
  static_assert(ForcedSignals::All <= UINT32_MAX);
  std::string_view Name = V.Made.Entry->Name;
  if (V.Made.Entry->has(Resumes)) {
    const arch::Arch &Machine = archOf(V.Made.CallAbi);
    uint64_t Offset =
        Name == "rt_sigreturn" ? Machine.MaskInFrame : Machine.MaskInOldFrame;
    V.BlockedSignals = V.Process.fetchNumber({V.Raw.Sp + Offset}, 4);
    return;
  }
  if (!Name.ends_with("sigprocmask") || !V.Made.Args[1])
    return;
  std::string Bytes = V.Process.fetch(V.Made.pointer(1), 4);
  if (Bytes.size() != 4)
    return;
  uint64_t Set = loadUnsigned(Bytes, 0, 4);
  if (V.Made.Args[0] == SIG_BLOCK)
    V.BlockedSignals |= Set;
  else if (V.Made.Args[0] == SIG_UNBLOCK)
    V.BlockedSignals &= ~Set;
  else if (V.Made.Args[0] == SIG_SETMASK)
    V.BlockedSignals = Set;
}

/// Injects rt_sigaction, with its argument at Room.
static void setAction(Tracee &Process, Remote Room, int Signal,
                      const std::array<uint64_t, 3> &Words, uint64_t Mask) {
  std::string Bytes;
  for (const uint64_t &Word : Words)
    Bytes += bytesOf(Word).substr(0, wordSize(Process.abi()));
  Process.write(Room, Bytes += bytesOf(Mask));
  if (Process.inject("rt_sigaction",
                     {uint64_t(Signal), Room.Value, 0, sizeof(Mask)}) != 0 &&
      Process.isStillStopped())
    fail("cannot restore the program's action for signal " +
         std::to_string(Signal));
}

void ignoreSignals(Tracee &Process, uint64_t Signals) {
  for (int Signal : Numbers)
    if (Signals & signalBit(Signal))
      setAction(Process, {Process.sp() - 4 * sizeof(uint64_t)}, Signal,
                {Ignore}, 0);
}

ForcedSignals::ForcedSignals(uint64_t Ignored) {
  for (int Signal : Numbers)
    Actions[Signal].Handler = Ignored & signalBit(Signal) ? Ignore : Default;
}

uint64_t ForcedSignals::caught() const {
  uint64_t Set = 0;
  for (const auto &[Signal, Known] : Actions)
    Set |= Known.Handler > Ignore ? signalBit(Signal) : 0;
  return Set;
}

uint64_t ForcedSignals::ignored() const {
  uint64_t Set = 0;
  for (const auto &[Signal, Known] : Actions)
    Set |= Known.Handler == Ignore ? signalBit(Signal) : 0;
  return Set;
}

SignalSets ForcedSignals::setsOf(const Variant &V) const {
  SignalSets Sets = readSignalSets(V.Process.pid());
  Sets.Caught |= caught();
  Sets.Ignored |= ignored();
  return Sets;
}

void ForcedSignals::performAction(Variant &V) {
  std::string_view Name = V.Made.Entry->Name;
  auto Found = Actions.find(int(V.Made.Args[0]));
  if (!Name.ends_with("sigaction") || Found == Actions.end())
    return;
  unsigned Word = wordSize(V.Made.CallAbi);
  bool IsOld = Name == "sigaction";
  size_t Size = IsOld ? 4 * Word : 3 * Word + sizeof(uint64_t);
  std::string Given =
      V.Made.Args[1] ? V.Process.fetch(V.Made.pointer(1), Size) : "";

  int64_t Result = V.Process.execute();
  if (Result == 0 && V.Made.Args[2])
    V.Process.storeNumber(V.Made.pointer(2), Found->second.Handler, Word);
  // The action is set even if the old one cannot be stored.
  if (Given.size() != Size || (Result != 0 && Result != -EFAULT))
    return;
  auto Field = [&](size_t I) { return loadUnsigned(Given, I * Word, Word); };
  Found->second = IsOld ? Action{Field(0), Field(2), Field(3), Field(1)}
                        : Action{Field(0), Field(1), Field(2),
                                 loadUnsigned(Given, 3 * size_t(Word), 8)};
}

/// Leaves V as it was, stopped by the signal.
void ForcedSignals::reinstall(Variant &V, const siginfo_t &Info) {
  Tracee &Process = V.Process;
  int Signal = Info.si_signo;
  const Action &Known = Actions[Signal];
  long Code = Process.plantCall(V.Home->Entry);
  Process.detour(V.Home->Entry);
  setAction(Process, V.Home->Scratch, Signal,
            {Known.Handler, Known.Flags, Known.Restorer}, Known.Mask);
  Process.endDetour();
  Process.patch({V.Home->Entry}, bytesOf(Code));

  uint64_t Mask = Process.signalMask();
  Process.setSignalMask(~signalBit(Signal));
  Process.send(Signal);
  for (int Passed = 0; !Process.end();) {
    Process.resumeToResult(Passed);
    Stop Why = Process.wait();
    if (Why.Kind == Stop::Signal && Why.SignalNumber == Signal)
      break;
    Passed = Why.Kind == Stop::Signal && V.isLeader() ? Why.SignalNumber : 0;
  }
  Process.setSignalMask(Mask);
  Process.setSignalInfo(Info);
}

bool ForcedSignals::admitFault(Variant &V, const siginfo_t &Info) {
  uint64_t Bit = signalBit(Info.si_signo);
  if (!(All & Bit))
    return readSignalSets(V.Process.pid()).Caught & Bit;
  if (!(V.BlockedSignals & Bit) && !(ignored() & Bit))
    return caught() & Bit;
  // The kernel has done this, unless the monitor has undone it or chosen
  // another signal since.
  Actions[Info.si_signo].Handler = Default;
  V.Process.setSignalMask(V.Process.signalMask() & ~Bit);
  reinstall(V, Info);
  return false;
}

/// Waits for a thread's next stop, and leaves that to be handled as usual.
static void awaitStop(const Tracee &Process) {
  repeatEvent(
      awaitEvent([&](const Event &Next) { return Next.Pid == Process.pid(); }));
}

void ForcedSignals::enterHandler(Variant &V, const siginfo_t &Info,
                                 const std::vector<Variant *> &Threads) {
  uint64_t Bit = signalBit(Info.si_signo);
  if (caught() & Bit) {
    // These could reset the handler again before the kernel has looked it up.
    for (Variant *Other : Threads)
      if ((Other->BlockedSignals & Bit) && !Other->Process.end() &&
          !Other->Process.isStillStopped()) {
        Other->Process.interrupt();
        awaitStop(Other->Process);
      }
    if (!(readSignalSets(V.Process.pid()).Caught & Bit))
      reinstall(V, Info);
    if (Action &Known = Actions[Info.si_signo]; Known.Flags & SA_RESETHAND)
      Known.Handler = Default;
  }
  if (V.Process.end())
    return;
  // It stops again before the handler's first instruction, with its mask.
  V.Process.setSignalInfo(Info);
  V.Process.interrupt();
  V.Process.resume(Info.si_signo);
  awaitStop(V.Process);
  V.BlockedSignals = V.Process.signalMask();
}

} // namespace mvx::monitor
