//===- Group.cpp - One thread of the program, in all variants -------------===//

#include "runtime/monitor/local/Group.h"
#include "runtime/syscalls/Print.h"

namespace mvx::monitor {

static std::vector<Member *> rollOf(Variants &Members) {
  std::vector<Member *> Roll;
  for (Variant &V : Members)
    Roll.push_back(&V);
  return Roll;
}

Group::Group(Surroundings &Run, std::shared_ptr<Family> Kin, Variants Threads)
    : Run(Run), Owner(std::move(Kin)), Members(std::move(Threads)),
      Leader(Members.front()), Roll(rollOf(Members)), Meetings(Roll),
      Waiting(Roll, Run.Timeout), Signals(Roll, Owner->Common.SignalValues),
      Agents(Run.Agent, *Owner, Members, Areas) {}

void Group::makeFirstAreas(const std::function<void(Variant &)> &Prepare) {
  bool HasOutbox = Run.Agent.batching() != agent::Batching::Never;
  Areas = std::make_shared<ThreadAreas>(Members, HasOutbox, Prepare);
  if (HasOutbox)
    Owner->Output =
        std::make_shared<Batches>(*Owner, Areas, Run.Agent.batching());
}

void Group::noteArrival(Variant &V, Request::KindType Kind) {
  if (!Meetings.anyHasArrived()) {
    Waiting.noteArrival(Clock::now(), Agents.lastTime());
    Agents.haveFollowersAdvanced();
  }
  V.Asked.Kind = Kind;
  if (V.hasFailed())
    noteFailure();
  Agents.setAway(V, true);
  if (V.isLeader() && Agents.gaveEntropy())
    Meetings.noteEntropy();
}

void Group::proceed(Variant &V, int Signal) {
  Delayed.reset();
  if (V.hasArrived())
    Agents.setAway(V, false);
  Agents.tellStandAside(V);
  V.enter(Variant::Running);
  if (Starting)
    Starting->resume(V, Signal);
  else
    V.Process.resume(Signal);
}

void Group::setOut() {
  Waiting.noteDeparture(Clock::now());
  NeedsRollCall = true;
  for (Variant &V : Members)
    proceed(V);
}

void Group::setOutOrDeliver() {
  if (Signals.canDeliver()) {
    traceSignal(Signals.deliver());
    Meetings.noteHandler();
    showDeferred();
  }
  setOut();
}

void Group::releaseLeader() {
  Phase = Executing;
  Leader.enter(Variant::Running);
  Leader.Process.resumeToResult();
}

void Group::showDeferred() {
  Areas->setAttention(MVX_ATTENTION_SIGNAL, !Signals.isEmpty());
}

void Group::defer(const siginfo_t &Info) {
  Signals.Pace.noteProgress(Agents.unseenProgress());
  Signals.defer(Info, Clock::now());
  showDeferred();
}

void Group::requeueDeferred() {
  MayHaveSignal |= Signals.requeue();
  showDeferred();
}

void Group::traceResult(int64_t Result) const {
  // A call that is denied is named just once, by failUnsupported.
  if (Run.IsTracing && Leader.Made.Entry->How != syscalls::Handling::Deny)
    Run.trace(printOutcome(Leader.Asked.Reduced, Leader.reply(Result)));
}

void Group::traceSignal(int Signal) const {
  if (Run.IsTracing)
    Run.trace("--- " + syscalls::signalName(Signal) + " ---");
}

void Group::hold() {
  if (Areas && !IsRetired)
    Areas->setAttention(MVX_ATTENTION_WAITING, true);
}

void Group::noteFailure() {
  Owner->IsFailing = true;
  for (Group *Thread : Owner->Threads)
    Thread->hold();
}

void Group::haltLeader() {
  // In vfork it cannot be interrupted.
  if (Leader.isPresent() || Leader.State == Variant::Cloning)
    return;
  Leader.Process.interrupt();
  Leader.Process.wait();
}

void Group::raiseAlarm() {
  Run.holdAll();
  haltLeader();
  for (Variant &V : Members)
    if (!V.isPresent() && !V.ending())
      V.Process.interrupt();
  Run.stop(*this, Meetings.blame());
}

void Group::keepOnlyLeader() {
  Roll.resize(1);
  Meetings.keepOnlyLeader();
  Waiting.keepOnlyLeader();
  Signals.keepOnlyLeader();
  while (Members.size() != 1)
    Members.pop_back();
}

void Group::endLineup() {
  if (Starting)
    Starting->disband();
  Starting.reset();
}

} // namespace mvx::monitor
