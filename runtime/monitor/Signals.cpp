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
//   * No call comes. The monitor pauses every variant wherever it is, and
//     delivers the signal there. SignalPace.h says when.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/Session.h"
#include "runtime/monitor/Slot.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <unistd.h>

namespace mvx::monitor {

using namespace std::chrono_literals;

/// When variants that cannot take a signal now are paused again.
constexpr auto RetryInterval = 5ms;

/// From this number on, the kernel queues signals instead of merging them.
constexpr int FirstQueuedSignal = 32;
constexpr size_t MaxQueuedSignals = 1 << 16;
constexpr uint64_t BreakpointSize = 1;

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
  noteWakening();
  if (V.Home->Faults.ignored() & signalBit(Signal))
    return V.Process.resume();
  onLeadersSignal(Info);
}

void Group::onLeadersSignal(siginfo_t Info) {
  Tracee &Process = Leader.Process;
  SignalSets Sets = Leader.Home->Faults.setsOf(Leader);
  // The alarm that is coming ends the process anyway, and with its reason.
  if (!(Sets.Caught & signalBit(Info.si_signo)))
    return Process.resume(Leader.IsReporting ? 0 : Info.si_signo);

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
  if (V.isLeader())
    Pace.noteHandler();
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
  if (V.Home->Faults.admitFault(V, Info)) {
    noteFaultInBracket(V);
    return enterHandler(V, Info);
  }
  if (V.IsReporting)
    return arrive(V, Variant::Reported);
  arrive(V, Variant::Crashed);
}

/// The leader has stopped for a signal or a trap. If that has disturbed a call
/// of its agent's, the monitor takes the call over.
void Group::noteWakening() {
  Tracee &Process = Leader.Process;
  if (!Leader.Home->Agent.End || Process.ip() != Run.Agent.gate(Process.abi()))
    return;
  if (Process.result() > 0) {
    MayHaveTrap = true;
    Memory->setAttention(MVX_ATTENTION_SIGNAL, true);
  } else if (Leader.Home->HasTimeouts) {
    closeGate();
  }
}

uint64_t Group::unseenProgress() const {
  return (agent::partyOf(Memory->leader()).Progress & ~agent::Away) +
         Leader.Process.fetchNumber(Memory->thread(0) +
                                        offsetof(mvx_thread, operations),
                                    sizeof(uint64_t));
}

void Group::readCounter() {
  Pace.noteMeeting(nullptr, !Deferred.empty());
  uint64_t Value = __builtin_ia32_rdtsc();
  if (Run.Settings.Trace)
    Run.trace("rdtsc = " + std::to_string(Value));
  for (Variant &V : Members)
    V.Process.emulateCounter(Value);
  leaveInstruction();
}

/// The monitor has executed an instruction for all variants.
void Group::leaveInstruction() {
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
  if (V.isLeader())
    noteWakening();
  V.Process.resume();
}

void Group::defer(const siginfo_t &Info) {
  Pace.noteProgress(unseenProgress());
  if (Deferred.empty())
    DeferredUntil = Clock::now() + Pace.firstLook();
  // The kernel queues one signal for each timer, even if they have one number.
  auto Merged = std::ranges::find_if(Deferred, [&](const siginfo_t &Earlier) {
    return Earlier.si_signo == Info.si_signo &&
           (Info.si_code != SI_TIMER || Earlier.si_timerid == Info.si_timerid);
  });
  if (Merged == Deferred.end() || (Info.si_signo >= FirstQueuedSignal &&
                                   Deferred.size() < MaxQueuedSignals))
    Deferred.push_back(Info);
  else
    Pace.noteMerged(Info);
  updateAttention();
}

void Group::requeueDeferred() {
  uint64_t Sent = 0;
  std::erase_if(Deferred, [&](const siginfo_t &Info) {
    // The kernel would merge these, so the second waits for the next call.
    if (Info.si_signo < FirstQueuedSignal && (Sent & signalBit(Info.si_signo)))
      return false;
    Sent |= signalBit(Info.si_signo);
    Leader.Process.send(Info.si_signo);
    enqueue(Requeued, Info);
    MayHaveSignal = true;
    return true;
  });
  updateAttention();
}

void Group::expect(Variant &V, siginfo_t Info) {
  if (!V.isLeader())
    Info.si_ptr = reinterpret_cast<void *>(Owner->Common.SignalValues.translate(
        Info.si_code, reinterpret_cast<uint64_t>(Info.si_ptr), V.Index));
  WasInventingName |= MayInventName;
  enqueue(V.Expected, Info);
  V.Process.send(Info.si_signo);
}

static bool expectsNothing(const Variant &V) { return V.Expected.empty(); }

bool Group::canDeliverDeferred() const {
  if (Deferred.empty() || !std::ranges::all_of(Members, expectsNothing))
    return false;
  SignalSets Sets = Leader.Home->Faults.setsOf(Leader);
  return Sets.Caught & ~Sets.Blocked & signalBit(Deferred.front().si_signo);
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
  Pace.noteMeeting(nullptr, !Deferred.empty());
  translateSignalFile(Value);
  if (!canDeliverDeferred()) {
    if (std::exchange(MayHaveTrap, false) &&
        Remainder::isShort(Leader, Value) && Rest.begin(Leader, Value)) {
      CallStart = Leader.Home->HasTimeouts ? agentsTime() : Clock::now();
      Expiry.noteProgress();
      return restartCall();
    }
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
  if (V.State == Variant::Cloning)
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
    if (Why.Kind == Stop::End || IsRetired || Phase != Gathering || Suspended ||
        anyIsReporting() || anyHasArrived())
      break;
  }
  V.Process.keepInterrupting(false);
  return V.State == Variant::Paused;
}

void Group::onSignalOverdue() {
  auto IsWanted = [&] {
    Pace.noteProgress(unseenProgress());
    return !Deferred.empty() || Pace.isBehind();
  };
  Clock::duration Wait = RetryInterval;
  if (IsWanted() &&
      std::ranges::all_of(Members, [&](Variant &V) { return pause(V); }) &&
      std::ranges::all_of(Members, expectsNothing) && areAtLikePoints() &&
      IsWanted())
    Wait = Pace.look(Members);
  if (Wait == 0s && (!Deferred.empty() || Pace.isBehind())) {
    if (Deferred.empty())
      Deferred.push_back(Pace.takeMissed());
    if (canDeliverDeferred())
      return deliverDeferred();
    // It is blocked or has lost its handler, which is the kernel's affair.
    requeueDeferred();
    Wait = RetryInterval;
  }
  DeferredUntil = Clock::now() + Wait;
  for (Variant &V : Members)
    if (V.State == Variant::Paused)
      proceed(V);
}

} // namespace mvx::monitor
