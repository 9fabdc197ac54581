//===- SignalStops.cpp - Stops for signals, faults and job control --------===//

#include "runtime/monitor/local/SignalStops.h"
#include "runtime/monitor/local/Crashes.h"
#include "runtime/monitor/local/Dumps.h"
#include "runtime/monitor/local/isr/Fetch.h"
#include "runtime/monitor/local/shared/AtomicStops.h"

#include <algorithm>
#include <unistd.h>

namespace mvx::monitor {

constexpr uint64_t BreakpointSize = 1;

static bool isFault(const siginfo_t &Info) {
  constexpr uint64_t Faults = signalBit(SIGSEGV) | signalBit(SIGBUS) |
                              signalBit(SIGFPE) | signalBit(SIGILL) |
                              signalBit(SIGTRAP);
  return Info.si_code > 0 && (Faults & signalBit(Info.si_signo));
}

Request::KindType SignalStops::onSignal(Variant &V, int Signal) {
  siginfo_t Info = V.Process.signalInfo();
  if (Info.si_signo != Signal)
    return Request::None; // It has just been killed.
  if (isFault(Info))
    return onFault(V, Info);
  if (auto Sent = Thread.Signals.takeExpected(V, Signal))
    enterHandler(V, *Sent);
  else if (V.isLeader())
    onLeadersSignal(Info);
  else
    V.Process.resume();
  return Request::None;
}

void SignalStops::onLeadersSignal(siginfo_t Info) {
  Tracee &Process = Leader.Process;
  int Signal = Info.si_signo;
  if (Info.si_code == SI_TKILL && Info.si_pid == getpid())
    Info = Thread.Signals.takeRequeued(Info);
  if (isForcedOut(Leader, Signal)) {
    // The fault has merged with it, and comes again when it is out of the way.
    undoForcedSignal(Leader, Signal);
    if (Signal == SIGTRAP)
      Process.jump(Process.ip() - BreakpointSize);
    Thread.defer(Info);
    return Process.resume();
  }
  Thread.MayHaveTrap |= Thread.Agents.noteWakening();
  if (Leader.Home->Faults.ignored() & signalBit(Signal))
    return Process.resume();
  // The alarm that is coming ends the process anyway, and with its reason.
  if (!(Leader.signalSets().Caught & signalBit(Signal))) {
    if (dumpsCore(Signal))
      withholdCore(Thread);
    return Process.resume(Leader.IsReporting ? 0 : Signal);
  }

  if (Thread.Phase == Group::Completing ||
      (Thread.Phase == Group::Interrupted && Process.isInInterruptedCall())) {
    Leading.completeWithSignal(Info);
    return enterHandler(Leader, Info);
  }
  Thread.defer(Info);
  Thread.Agents.closeGate();
  Process.resume();
}

void SignalStops::enterHandler(Variant &V, const siginfo_t &Info) {
  if (V.isLeader())
    Thread.Signals.Pace.noteHandler();
  std::vector<Variant *> Others;
  if (ForcedSignals::All & signalBit(Info.si_signo))
    for (Group *Sibling : Thread.Owner->Threads)
      if (Variant &Other = Sibling->Members[V.Index];
          Sibling != &Thread && Other.isRunning() &&
          !(Other.isLeader() && Sibling->Phase == Group::Executing)) {
        Sibling->MayHaveTrap = true;
        Others.push_back(&Other);
      }
  V.Home->Faults.enterHandler(V, Info, Others);
  if (V.Home->Cache)
    fetchSignalReturn(V);
}

Request::KindType SignalStops::onFault(Variant &V, siginfo_t Info) {
  if (Thread.Agents.recover(V) ||
      (V.Home->Cache && resolveFault(Thread, V, Info))) {
    Thread.proceed(V);
    return Request::None;
  }
  if (auto Kind = SharedAccess(Thread).onFault(V, Info)) {
    if (Kind == Request::None)
      Thread.proceed(V);
    return *Kind;
  }
  if (V.Home->Cache)
    refuseForeignCode(Thread, V, Info);
  uint64_t Ip = V.Process.ip();
  if (Info.si_signo == SIGSEGV && Info.si_code == SI_KERNEL &&
      counterInstructionSize(V.Process, V.Process.ip())) {
    undoForcedSignal(V, SIGSEGV);
    if (V.originOf(Ip) == Origin::Program && !V.IsReporting)
      return Request::Counter;
    V.Process.emulateCounter(arch::readCounter());
    Thread.proceed(V);
    return Request::None;
  }

  V.LastFault = {Info.si_signo, reinterpret_cast<uint64_t>(Info.si_addr), Ip};
  // A sanitizer's handler will report, and the calls of a program's handler are
  // compared like any others.
  if (V.Home->Faults.admitFault(V, Info)) {
    noteFaultInBracket(Thread, V);
    enterHandler(V, Info);
    return Request::None;
  }
  if (V.IsReporting)
    return Request::Reported;
  V.Asked.Fatal = examineCrash(V, *V.LastFault);
  return Request::Crashed;
}

void SignalStops::readCounter() {
  Thread.Signals.noteMeeting(nullptr);
  uint64_t Value = arch::readCounter();
  if (Thread.Run.IsTracing)
    Thread.Run.trace("rdtsc = " + std::to_string(Value));
  for (Variant &V : Thread.Members)
    V.Process.emulateCounter(Value);
  Thread.setOutOrDeliver();
}

void SignalStops::onSuspended() {
  if (!std::exchange(Thread.IsSuspended, true))
    for (Variant &V : Thread.Members)
      if (!V.isLeader() && V.isRunning())
        V.Process.interrupt();
  Leader.Process.listen();
  if (Leader.Substitute)
    Leader.Substitute->joinSuspension();
}

void SignalStops::onTrap(Variant &V) {
  if (!V.isLeader() && Thread.IsSuspended) {
    V.enter(Variant::Paused);
    return SharedAccess(Thread).exchangeIfEqual();
  }
  if (V.isLeader() && std::exchange(Thread.IsSuspended, false))
    for (Variant &Follower : Thread.Members)
      if (Follower.State == Variant::Paused)
        Thread.proceed(Follower);
  if (V.isLeader())
    Thread.MayHaveTrap |= Thread.Agents.noteWakening();
  V.Process.resume();
}

void SignalStops::wakeLeaderForSignal() {
  if (!Leader.hasArrived() || Leader.hasFailed())
    return;
  SignalSets Sets = readSignalSets(Leader.Process.pid());
  if (!(Sets.deliverable() & ~Sets.Caught) &&
      std::ranges::none_of(Thread.Owner->Threads, &Group::IsSuspended))
    return;
  if (Leader.isAt(Request::Call))
    Leader.Process.rewind();
  Thread.proceed(Leader);
}

} // namespace mvx::monitor
