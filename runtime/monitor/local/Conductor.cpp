//===- Conductor.cpp - Leading a group from meeting to meeting ------------===//

#include "runtime/monitor/local/Conductor.h"
#include "runtime/monitor/local/Classify.h"
#include "runtime/monitor/local/Confinement.h"
#include "runtime/monitor/local/Processes.h"
#include "runtime/monitor/local/Standstill.h"
#include "runtime/monitor/local/Turns.h"
#include "runtime/monitor/local/Unsupported.h"
#include "runtime/monitor/local/far/FarCalls.h"
#include "runtime/monitor/local/load/Generators.h"
#include "runtime/monitor/local/load/Startup.h"
#include "runtime/monitor/local/shared/Access.h"
#include "runtime/monitor/local/shared/AtomicStops.h"
#include "runtime/monitor/os/TimeLimit.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>

namespace mvx::monitor {

using namespace syscalls;

void Conductor::onStatus(pid_t Pid, int Status) {
  for (Variant &V : Thread.Members)
    if (V.Process.pid() == Pid)
      onStop(V, V.Process.noteStatus(Status));
  if (Thread.Starting)
    Thread.Starting->advance();
  callRoll();
}

void Conductor::goOnAlone(bool HadAlarm) {
  Thread.NeedsRollCall = true;
  Tracee &Process = Leader.Process;
  if (Thread.Owner->End || Thread.Phase == Group::Exiting ||
      !Leader.isPresent())
    return;
  Stop Why = Process.lastStop().value_or(Stop(0));
  bool IsGathering = Thread.Phase == Group::Gathering;
  if (!HadAlarm && Leader.hasArrived())
    return meetIfAllAreHere();
  if (!HadAlarm)
    return;
  if (Process.isInjecting() && IsGathering)
    Process.finishAndRepeat();
  if (Leader.hasArrived())
    Thread.Agents.setAway(Leader, false);
  Leader.HasRunAhead = false;
  if (Leader.State != Variant::Cloning)
    Leader.enter(Variant::Running);
  if (IsGathering && Why.Kind == Stop::Boundary && Leader.isRunning())
    return Thread.proceed(Leader);
  onStop(Leader, Why);
}

void Conductor::onStop(Variant &V, Stop Why) {
  if (Thread.Owner->End && V.isLeader())
    return;
  if (V.State == Variant::BeforeExec || V.State == Variant::AtExec)
    return Startup(Thread).step(V, Why);
  // Loaders make calls and read the time stamp counter. All else that can
  // happen concerns every variant.
  if (Thread.Starting && Thread.Starting->isHoldingBack() &&
      Why.Kind != Stop::Call &&
      (Why.Kind != Stop::Signal || Why.SignalNumber != SIGSEGV))
    Thread.endLineup();
  switch (Why.Kind) {
  case Stop::End:
    return;
  case Stop::Call:
    return onCall(V);
  case Stop::Boundary:
    if (V.State == Variant::Cloning)
      return leaveClone(Thread, V);
    return Leading.onResult(V.Process.result());
  case Stop::Signal:
    if (Request::KindType Kind = Stops.onSignal(V, Why.SignalNumber))
      arrive(V, Kind);
    return;
  case Stop::Suspended:
    return V.isLeader() ? Stops.onSuspended() : Stops.onTrap(V);
  case Stop::Trap:
    return Stops.onTrap(V);
  case Stop::Exec:
  case Stop::Child:
    fail("lost track of " + V.name());
  }
}

static bool isKnock(const RawCall &Made) {
  return Made.Number == meetingCall(Made.CallAbi) &&
         uint32_t(Made.Registers[0]) == MVX_MEET_MARK + MVX_MEET_KNOCK;
}

void Conductor::onCall(Variant &V) {
  // The call itself fails, and has no effect.
  if (Hosts &Deputies = Thread.Run.Deputies;
      !Deputies.isEmpty() && V.isLeader() && isKnock(V.Process.call())) {
    Deputies.wake();
    return V.Process.resume();
  }
  if (V.isLeader() && Thread.Phase == Group::Gathering &&
      Thread.Run.HasConfinement && settleAgentsCall(V))
    return;
  if (V.isLeader() && Thread.Phase == Group::Interrupted) {
    // No handler ran, so the kernel restarts the call that all agreed on.
    uint64_t Number = V.Process.call().Number;
    if (Number != V.Raw.Number && V.isPresent() &&
        int(Number) != findRow("restart_syscall")->number(V.Process.abi()))
      fail("lost track of " + callName(V.Asked.Reduced) + " after a signal");
    return dispatch(true);
  }
  if (V.isLeader() && Thread.Phase == Group::Completing &&
      Leading.completeWithoutSignal())
    return;

  V.readCall(Leader.Process.pid());
  switch (classify(Thread, V)) {
  case Route::Alone:
    return Thread.proceed(V);
  case Route::Meeting:
    return arrive(V, Request::Call);
  case Route::Reported:
    return arrive(V, Request::Reported);
  case Route::Restart:
    return Startup(Thread).restart(V);
  }
}

void Conductor::arrive(Variant &V, Request::KindType Kind) {
  Thread.noteArrival(V, Kind);
  if (Kind == Request::Call && !Thread.Agents.keepsTurn(V))
    Turns(Thread).leave(V);
  catchUp();
  meetIfAllAreHere();
}

void Conductor::meetIfAllAreHere() {
  if (std::ranges::all_of(Thread.Members, &Variant::hasArrived) &&
      isWayClear() && !passFences(Thread) && !Thread.Owner->End &&
      !Turns(Thread).separate())
    meet();
}

/// Whatever the meeting leads to comes after the output that is held. But after
/// an error, other threads' followers may never come to compare theirs.
bool Conductor::isWayClear() {
  const Family &Owner = *Thread.Owner;
  if (!Owner.Output || Owner.End || Thread.Meetings.anyIsReporting() ||
      Owner.Output->clearWayFor(Thread))
    return true;
  if (Clock::now() - Thread.Delayed->Start < std::chrono::seconds(1) ||
      (!Owner.IsFailing && Thread.Meetings.judge(false).Kind != Verdict::Alarm))
    return false;
  Thread.Delayed.reset();
  return true;
}

/// Returns true if the leader's agent is executing a follower's call.
bool Conductor::catchUp() {
  bool IsExecuting = false;
  for (Variant &V : Thread.Members)
    switch (uint32_t Ticket = 0;
            Thread.Agents.catchUp(V, Thread.Meetings.isExtra(V), Ticket)) {
    case Handover::Waits:
      break;
    case Handover::IsExecuting:
      IsExecuting = true;
      break;
    case Handover::Answered:
      Thread.Waiting.renew();
      Turns(Thread).queue(V, Ticket);
      Thread.proceed(V);
      break;
    case Handover::GoesAlone:
      sendOn(V);
      break;
    case Handover::Disagrees:
      Thread.Run.holdAll();
      Thread.haltLeader();
      Thread.Agents.recallPosted(V);
      Thread.raiseAlarm();
    case Handover::CannotTake:
      Thread.Run.stop(Thread, {Incident::BadOutput, V.Index, *V.BadOutput});
    }
  return IsExecuting;
}

/// V makes its call without the others.
void Conductor::sendOn(Variant &V) {
  if (isForbidden(V))
    V.Process.skip(-EPERM);
  else if (V.Asked.Need == Request::Uncompared && !V.isLeader())
    V.Process.skip(sizeOfData(V));
  else if (V.Far)
    answerQuery(V);
  Thread.proceed(V);
}

void Conductor::meet() {
  Family &Owner = *Thread.Owner;
  Leading.forgetDifference();
  screenCall(Thread);
  Verdict Reached = Thread.Meetings.judge(Owner.IsFailing);
  // Within a delegated lock, the leader is meant to differ from the others.
  if (Owner.Locks && Reached.Kind != Verdict::Wait &&
      !Thread.Meetings.anyIsReporting()) {
    if (Owner.Locks->serveLeader(Thread.Members))
      return Thread.proceed(Leader);
    if (Owner.Locks->isAwaited(Thread.Members))
      Reached = {Verdict::Agreed};
  }
  switch (Reached.Kind) {
  case Verdict::Wait:
    return;
  case Verdict::Agreed:
    break;
  case Verdict::SendOn:
    for (unsigned Index : Reached.Who)
      sendOn(Thread.Members[Index]);
    return;
  case Verdict::Rename:
    for (unsigned Index : Reached.Who)
      if (!Thread.Members[Index].adoptName(Leader))
        Thread.raiseAlarm();
    return meet();
  case Verdict::End:
    SharedAccess(Thread).land();
    return endProcess(Thread);
  case Verdict::Alarm:
    if (!Leading.admitDifference())
      Thread.raiseAlarm();
  }

  Thread.Waiting.renew();
  for (Variant &V : Thread.Members) {
    V.LastFault.reset();
    Thread.Agents.setAway(V, false);
  }
  if (Leader.isAt(Request::Counter))
    Stops.readCounter();
  else if (Leader.isAt(Request::Atomic))
    executeAtomic(Thread);
  else if (!Leading.takeOverFromAgent())
    execute();
}

void Conductor::execute() {
  const Row *Entry = Leader.Made.Entry;
  if (enforceFilters(Thread, Leading))
    return;
  if (!Entry || Entry->How == Handling::Refuse || Leader.Asked.IsForeign) {
    SharedAccess(Thread).land();
    if (Leader.isPresent())
      refuse(describeRefusal(Leader.Asked.Reduced, Leader.Asked.IsForeign));
    return;
  }

  if (constexpr uint64_t TooMany = 5000;
      Thread.Agents.hasMissedAgent() && ++Thread.Run.MissedCalls == TooMany)
    Thread.Run.relay(Leader, describeMiss(Leader));
  Thread.Agents.forgetDescriptors();
  if (Thread.Starting && involvesProcessors(Leader))
    Thread.endLineup();

  Thread.Signals.noteMeeting(Entry);
  // These calls could make a signal that came before them fatal, or lose it.
  if ((Entry->How == Handling::Exit || Entry->How == Handling::Exec ||
       (Entry->How == Handling::Each && !Entry->has(Resumes))) &&
      Thread.Signals.canDeliver()) {
    for (Variant &V : Thread.Members)
      V.Process.rewind();
    return Thread.setOutOrDeliver();
  }

  // The bytes may be in a shared mapping, whose stores are compared next.
  if (Entry->How == Handling::Meet)
    reconcileRandomBytes(Thread.Members);
  Thread.Owner->Common.HasActed |= Entry->How != Handling::Each;
  switch (auto [Kind, Value] = SharedAccess(Thread).serve(); Kind) {
  case SharedAccess::NotShared:
    return dispatch(false);
  case SharedAccess::Done:
    return Thread.setOut();
  case SharedAccess::Answer:
    return Leading.answer(Value);
  case SharedAccess::Visit:
    return Leading.visit(Value);
  }
}

/// A signal that is pending, even an ignored one, makes a call start again.
void Conductor::dispatch(bool IsRestart) {
  switch (Leader.Made.Entry->How) {
  case Handling::Exit:
    return exitThread(Thread);
  case Handling::Exec:
    return executeProgram(Thread);
  case Handling::Clone:
    if (!hasRoomForChild(Thread))
      Leading.answer(-EAGAIN);
    else if (std::optional<Stop> Instead = makeChild(Thread))
      onStop(Leader, *Instead);
    return;
  default:
    return IsRestart ? Leading.restart() : Leading.begin();
  }
}

void Conductor::callRoll() {
  Thread.NeedsRollCall = false;
  if (Thread.IsRetired)
    return;
  if (Thread.Phase == Group::Exiting)
    return reapThread(Thread);
  Verdict Loss = Thread.Meetings.judgeLoss(Thread.Waiting.waited());
  if (Loss.Kind == Verdict::Wait || Thread.Owner->End)
    return;
  Thread.haltLeader();
  if (!Leader.ending()) {
    const Variant &Lost = Thread.Members[Loss.Who[0]];
    if (Thread.Owner->IsFailing ||
        !hasReachedTimeLimit(Lost.Process.processId()))
      Thread.raiseAlarm();
    Thread.Run.relay(Lost,
                     "reached the limit on processor time (see ulimit -t)\n");
    Leader.Process.kill();
    Leader.Process.wait();
  }
  endProcess(Thread);
}

std::optional<Clock::time_point> Conductor::deadline() {
  if (Thread.Owner->End)
    return Thread.Owner->End->deadline();
  if (Thread.NeedsRollCall)
    return Clock::time_point();
  const Batches *Output = Thread.Owner->Output.get();
  std::optional<Clock::time_point> First;
  if (Thread.Starting)
    First = Thread.Starting->deadline();
  for (auto Due : {lockstepDeadline(), SharedAccess(Thread).deadline(),
                   Output ? Output->deadline() : std::nullopt})
    if (Due && (!First || *Due < *First))
      First = Due;
  return First;
}

std::optional<Clock::time_point> Conductor::lockstepDeadline() const {
  if (Thread.Phase == Group::Executing)
    return Leading.deadline();
  if (Thread.Phase != Group::Gathering || Thread.IsSuspended)
    return std::nullopt;
  if (Thread.Delayed)
    return Thread.Delayed->NextTry;
  return Thread.Meetings.anyHasArrived() ? Thread.Waiting.deadline()
                                         : Thread.Signals.deadline();
}

void Conductor::onDeadline() {
  if (Thread.IsRetired)
    return;
  if (const std::optional<Epilogue> &End = Thread.Owner->End) {
    if (&End->Closer == &Thread)
      endProcess(Thread);
    return;
  }
  if (Thread.Owner->Output)
    Thread.Owner->Output->look();
  SharedAccess(Thread).look();
  Clock::time_point Now = Clock::now();
  if (Thread.Starting && Now >= Thread.Starting->deadline())
    Thread.endLineup();
  if (auto Due = lockstepDeadline(); Due && Now >= *Due) {
    if (Thread.Phase == Group::Executing)
      Leading.expire();
    else if (Thread.Delayed)
      meetIfAllAreHere();
    else if (Thread.Meetings.anyHasArrived())
      onLongWait(Now);
    else
      onSignalOverdue();
  }
  callRoll();
}

void Conductor::onLongWait(Clock::time_point Now) {
  bool IsFailing = Thread.Owner->IsFailing;
  Thread.Waiting.count(Now);
  bool IsExecuting = catchUp();
  // A follower that is working through the calls in the ring is on its way.
  if ((Thread.Agents.haveFollowersAdvanced() && !IsFailing) || IsExecuting)
    Thread.Waiting.renew();
  // The error is another thread's.
  if (IsFailing && !Thread.Meetings.anyHasFailed() &&
      !Thread.Meetings.anyIsReporting())
    return;
  Thread.Waiting.lookForStandstill(
      [&](const Member &Late) { return standsStill(Thread, Late.Index); });
  Turns(Thread).review();
  if (Thread.Waiting.isExhausted())
    Thread.raiseAlarm();
  Stops.wakeLeaderForSignal();
}

/// Returns false if something else happens first, such as V's arrival.
bool Conductor::pause(Variant &V) {
  if (V.State == Variant::Cloning)
    return false;
  Thread.MayHaveTrap = true;
  V.Process.interrupt();
  V.Process.keepInterrupting(true);
  for (;;) {
    Stop Why = V.Process.wait();
    if (Why.Kind == Stop::Trap) {
      V.enter(Variant::Paused);
      break;
    }
    onStop(V, Why);
    if (Why.Kind == Stop::End || Thread.IsRetired ||
        Thread.Phase != Group::Gathering || Thread.IsSuspended ||
        Thread.Meetings.anyIsReporting() || Thread.Meetings.anyHasArrived())
      break;
  }
  V.Process.keepInterrupting(false);
  return V.State == Variant::Paused;
}

void Conductor::onSignalOverdue() {
  SignalQueue &Queue = Thread.Signals;
  auto IsWanted = [&] {
    Queue.Pace.noteProgress(Thread.Agents.unseenProgress());
    return Queue.deadline().has_value();
  };
  bool AreAlike = IsWanted() &&
                  std::ranges::all_of(Thread.Members,
                                      [&](Variant &V) { return pause(V); }) &&
                  Thread.Agents.areAtLikePoints() && IsWanted();
  SignalQueue::Choice Next = Queue.review(AreAlike, Clock::now());
  if (Next == SignalQueue::Deliver)
    return Thread.setOutOrDeliver();
  if (Next == SignalQueue::Requeue)
    Thread.requeueDeferred();
  for (Variant &V : Thread.Members)
    if (V.State == Variant::Paused)
      Thread.proceed(V);
}

} // namespace mvx::monitor
