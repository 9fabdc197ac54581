//===- Signals.cpp - The same signal at the same point --------------------===//
//
// The world knows only the leader, so all signals but faults come to it. One
// without a handler acts on the leader alone: it is ignored, or suspends it, or
// kills it and thereby the rest. For one with a handler there are three cases.
//
//   * It meets the leader in a call. The followers still wait at that call,
//     and get the signal as they leave it.
//   * It meets the leader between calls. The monitor takes it away, and gives
//     it back when the leader enters its next call, which is the first case.
//   * No call comes. After a short wait the monitor pauses every variant
//     wherever it is, and delivers the signal there.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/Session.h"
#include "runtime/monitor/Slot.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <unistd.h>

namespace mvx::monitor {

using namespace std::chrono_literals;

/// How long a signal waits for the program to make a call.
constexpr auto SignalPatience = 50ms;

/// From this number on, the kernel queues signals instead of merging them.
constexpr int FirstQueuedSignal = 32;
constexpr size_t MaxQueuedSignals = 1 << 16;
constexpr uint64_t BreakpointSize = 1;

/// Those that do not end a process that has no handler.
constexpr uint64_t Harmless = signalBit(SIGCHLD) | signalBit(SIGCONT) |
                              signalBit(SIGSTOP) | signalBit(SIGTSTP) |
                              signalBit(SIGTTIN) | signalBit(SIGTTOU) |
                              signalBit(SIGURG) | signalBit(SIGWINCH);

static bool isFault(const siginfo_t &Info) {
  constexpr uint64_t Faults = signalBit(SIGSEGV) | signalBit(SIGBUS) |
                              signalBit(SIGFPE) | signalBit(SIGILL) |
                              signalBit(SIGTRAP);
  return Info.si_code > 0 && (Faults & signalBit(Info.si_signo));
}

static std::optional<siginfo_t> take(std::deque<siginfo_t> &Queue, int Signal) {
  auto Found = std::ranges::find(Queue, Signal, &siginfo_t::si_signo);
  if (Found == Queue.end())
    return std::nullopt;
  siginfo_t Info = *Found;
  Queue.erase(Found);
  return Info;
}

static void enqueue(std::deque<siginfo_t> &Queue, const siginfo_t &Info) {
  if (Info.si_signo < FirstQueuedSignal || Queue.size() >= MaxQueuedSignals)
    take(Queue, Info.si_signo);
  Queue.push_back(Info);
}

void Group::onSignal(Variant &V, int Signal) {
  siginfo_t Info = V.Process.signalInfo();
  if (Info.si_signo != Signal)
    return; // It has just been killed.
  if (isFault(Info))
    return onFault(V, Info);
  if (auto Sent = take(V.Expected, Signal))
    return enterHandler(V, *Sent);
  if (!V.isLeader())
    return V.Process.resume();

  if (Info.si_code == SI_TKILL && Info.si_pid == getpid())
    Info = take(Requeued, Signal).value_or(Info);
  if (isForcedOut(V, Signal)) {
    // The fault has merged with it, and comes again when it is out of the way.
    undoForcedSignal(V, Signal);
    if (Signal == SIGTRAP)
      V.Process.jump(V.Process.ip() - BreakpointSize);
    defer(Info);
    return V.Process.resume();
  }
  if (V.Home->Faults.ignored() & signalBit(Signal))
    return V.Process.resume();
  onLeadersSignal(Info);
}

void Group::onLeadersSignal(siginfo_t Info) {
  Tracee &Process = Leader.Process;
  SignalSets Sets = Leader.Home->Faults.setsOf(Leader);
  if (uint64_t Bit = signalBit(Info.si_signo); !(Sets.Caught & Bit)) {
    if (!((Sets.Ignored | Harmless) & Bit))
      dropPeekedInput();
    return Process.resume(Info.si_signo);
  }

  bool IsInCall = Phase == Completing ||
                  (Phase == Interrupted && Process.isInInterruptedCall());
  if (!IsInCall) {
    defer(Info);
    closeGate();
    return Process.resume();
  }
  if (Run.Settings.Trace)
    Run.trace("--- " + syscalls::signalName(Info.si_signo) + " ---");
  if (std::exchange(IsProbing, false))
    Process.disarmProbe(Result);
  releaseFollowers(&Info);
  enterHandler(Leader, Info);
}

void Group::enterHandler(Variant &V, const siginfo_t &Info) {
  std::vector<Variant *> Others;
  if (ForcedSignals::All & signalBit(Info.si_signo))
    for (Group *Thread : Owner->Threads)
      if (Variant &Other = Thread->Members[V.Index];
          Thread != this && Other.State == Variant::Running &&
          !(Other.isLeader() && Thread->Phase == Executing)) {
        Thread->MayHaveTrap = true;
        Others.push_back(&Other);
      }
  V.Home->Faults.enterHandler(V, Info, Others);
}

void Group::onFault(Variant &V, siginfo_t Info) {
  if (recoverAgent(V) || onSharedFault(V, Info))
    return;
  uint64_t Ip = V.Process.ip();
  if (Info.si_signo == SIGSEGV && Info.si_code == SI_KERNEL &&
      V.Process.counterInstructionSize()) {
    undoForcedSignal(V, SIGSEGV);
    if (V.originOf(Ip) == Origin::Program && !V.IsReporting)
      return arrive(V, Variant::AtCounter);
    V.Process.emulateCounter(__builtin_ia32_rdtsc());
    return proceed(V);
  }

  V.LastFault = {Info.si_signo, reinterpret_cast<uint64_t>(Info.si_addr), Ip};
  // A sanitizer's handler will report, and the calls of a program's handler are
  // compared like any others.
  if (V.Home->Faults.admitFault(V, Info))
    return enterHandler(V, Info);
  if (V.IsReporting)
    return arrive(V, Variant::Reported);
  arrive(V, Variant::Crashed);
}

void Group::readCounter() {
  uint64_t Value = __builtin_ia32_rdtsc();
  if (Run.Settings.Trace)
    Run.trace("rdtsc = " + std::to_string(Value));
  for (Variant &V : Members)
    V.Process.emulateCounter(Value);
  if (canDeliverDeferred())
    return deliverDeferred();
  Departure = Clock::now();
  for (Variant &V : Members)
    proceed(V);
}

void Group::onSuspended() {
  if (!std::exchange(Suspended, true))
    for (Variant &V : Members)
      if (!V.isLeader() && V.State == Variant::Running)
        V.Process.interrupt();
  Leader.Process.listen();
}

void Group::onTrap(Variant &V) {
  if (!V.isLeader() && Suspended) {
    V.State = Variant::Paused;
    return;
  }
  if (V.isLeader() && std::exchange(Suspended, false))
    for (Variant &Follower : Members)
      if (Follower.State == Variant::Paused)
        proceed(Follower);
  V.Process.resume();
}

void Group::defer(const siginfo_t &Info) {
  if (Deferred.empty())
    DeferredUntil = Clock::now() + SignalPatience;
  enqueue(Deferred, Info);
  updateAttention();
}

void Group::requeueDeferred() {
  for (const siginfo_t &Info : Deferred) {
    Leader.Process.send(Info.si_signo);
    enqueue(Requeued, Info);
    MayHaveSignal = true;
  }
  Deferred.clear();
  updateAttention();
}

void Group::expect(Variant &V, siginfo_t Info) {
  if (Info.si_code == SI_QUEUE || Info.si_code == SI_TIMER)
    Info.si_ptr = reinterpret_cast<void *>(Owner->Common.SignalValues.translate(
        reinterpret_cast<uint64_t>(Info.si_ptr), V.Index));
  WasInventingName |= MayInventName;
  enqueue(V.Expected, Info);
  V.Process.send(Info.si_signo);
}

bool Group::canDeliverDeferred() const {
  return !Deferred.empty() &&
         std::ranges::all_of(
             Members, [](const Variant &V) { return V.Expected.empty(); }) &&
         !(readSignalSets(Leader.Process.pid()).Blocked &
           signalBit(Deferred.front().si_signo));
}

/// Resumes all variants, which are stopped, into the first deferred signal.
void Group::deliverDeferred() {
  siginfo_t Info = Deferred.front();
  Deferred.pop_front();
  updateAttention();
  if (Run.Settings.Trace)
    Run.trace("--- " + syscalls::signalName(Info.si_signo) + " ---");
  Departure = Clock::now();
  for (Variant &V : Members) {
    expect(V, Info);
    proceed(V);
  }
}

/// Answers the call with Value, and delivers a signal after it.
void Group::visit(int64_t Value) {
  if (!canDeliverDeferred()) {
    // A blocked signal waits in the kernel, where the program can see it.
    requeueDeferred();
    return answerAll(Value);
  }
  for (Variant &V : Members)
    V.Process.skip(Value);
  refreshShared();
  deliverDeferred();
}

/// Whether a handler would find the same calls and ordered operations done in
/// all.
bool Group::areAtLikePoints() const {
  auto Read = [&](const Variant &V, size_t Offset, unsigned Size) {
    return V.Process.fetchNumber(Memory->thread(V.Index) + Offset, Size);
  };
  constexpr size_t Count = offsetof(mvx_thread, operations);
  return isRingEmpty() && std::ranges::all_of(Members, [&](const Variant &V) {
           uint64_t Ip = V.Process.ip();
           return !V.Home->Agent.contains(Ip) &&
                  !V.Home->Trampolines.contains(Ip) &&
                  !Read(V, offsetof(mvx_thread, busy), sizeof(uint32_t)) &&
                  Read(V, Count, sizeof(uint64_t)) ==
                      Read(Leader, Count, sizeof(uint64_t));
         });
}

/// Returns false if something else happens first, such as V's arrival.
bool Group::pause(Variant &V) {
  if (V.State == Variant::Cloning || V.State == Variant::AtPage)
    return false;
  MayHaveTrap = true;
  V.Process.interrupt();
  V.Process.keepInterrupting(true);
  for (;;) {
    Stop Why = V.Process.wait();
    if (Why.Kind == Stop::Trap) {
      V.State = Variant::Paused;
      break;
    }
    onStop(V, Why);
    if (Why.Kind == Stop::End || V.State == Variant::AtPage || IsRetired ||
        Phase != Gathering || Suspended || anyIsReporting() || anyHasArrived())
      break;
  }
  V.Process.keepInterrupting(false);
  return V.State == Variant::Paused;
}

void Group::onSignalOverdue(Clock::time_point Now) {
  DeferredUntil = Now + SignalPatience;
  if (std::ranges::all_of(Members, [&](Variant &V) { return pause(V); }) &&
      canDeliverDeferred()) {
    if (areAtLikePoints())
      return deliverDeferred();
    DeferredUntil = Now + SignalPatience / 10;
  }
  for (Variant &V : Members)
    if (V.State == Variant::Paused)
      proceed(V);
}

} // namespace mvx::monitor
