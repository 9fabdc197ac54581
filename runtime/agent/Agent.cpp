//===- Agent.cpp - Frequent calls, without a stop in the monitor ----------===//
//
// This code runs inside a variant, so:
//
//   * It has no data of its own, no C library and no relocations.
//   * It uses only general registers, and a stack of its own.
//   * No signal handler interrupts it; the monitor sees to that.
//   * A follower trusts no size or place that the leader gives it.
//
// Protocol.h has the idea.
//
//===----------------------------------------------------------------------===//

#include "runtime/agent/Codec.h"
#include "runtime/agent/Machine.h"

using namespace mvx::agent;

namespace {

class Call {
public:
  Call(mvx_thread &Thread, const ProcessState &State, unsigned long *Words,
       const uint64_t *Registers, unsigned RuleNumber)
      : Thread(Thread), Process(*at<mvx_process>(Thread.process)),
        Area(*at<mvx_leader_area>(Thread.leader)), Leader(partyOf(Area)),
        Calls(ringOf(Area)), Words(Words), Registers(Registers),
        RuleNumber(RuleNumber), Applies(AgentRules[RuleNumber]), Own(Process),
        Data(Own, Applies, Registers), Events(Own, State.EventTable),
        HasEventTable(State.EventTable) {}

  /// Both return false to decline.
  bool lead();
  bool follow();

private:
  Party &follower(unsigned Index) const {
    return partyOf(*at<mvx_follower_area>(Thread.followers[Index]));
  }
  bool awaitFollowers(uint32_t Goal);
  bool makeRoom(uint32_t Number, uint32_t &Start);
  bool announce(uint32_t Progress);
  void noteTime();
  long execute(const Entry &Posted);
  long registerEvent(const Entry &Posted, int Index);
  bool finish(const Entry &Ended);

  mvx_thread &Thread;
  const mvx_process &Process;
  mvx_leader_area &Area;
  Party &Leader;
  Ring &Calls;
  unsigned long *Words;
  const uint64_t *Registers;
  unsigned RuleNumber;
  const Rule &Applies;
  OwnMemory Own;
  Codec<OwnMemory> Data;
  EventTable<OwnMemory> Events;
  bool HasEventTable;
};

constexpr uint32_t NoAttention = 0;

bool Call::awaitFollowers(uint32_t Goal) {
  for (unsigned I = 1; I != Process.variants; ++I)
    if (!await(Leader, follower(I), Goal, Patience::Bounded, Area.attention))
      return false;
  return true;
}

/// Finds a place for this call's bytes, and waits until that and its entry are
/// free.
bool Call::makeRoom(uint32_t Number, uint32_t &Start) {
  uint32_t Size = Data.size() + Data.room();
  Start = Leader.Head;
  if (Start % DataSize + Size > DataSize)
    Start += DataSize - Start % DataSize;
  for (;; Leader.Slowest = done(current(Leader.Slowest))) {
    uint32_t Oldest = current(Leader.Slowest);
    uint32_t Backlog = current(done(Number) - done(Oldest));
    if (Backlog == 0 || (Backlog < EntryCount &&
                         Start + Size - Calls.entry(Oldest).Start <= DataSize))
      return true;
    if (!awaitFollowers(done(Oldest)))
      return false;
  }
}

/// Returns whether a follower was asleep.
bool Call::announce(uint32_t Progress) {
  publish(Leader.Progress, Progress);
  for (unsigned I = 1; I != Process.variants; ++I)
    if (peek(follower(I).IsAsleep)) {
      wake(Leader.Progress);
      return true;
    }
  return false;
}

void Call::noteTime() {
  constexpr unsigned long Monotonic = 1;
  long Now[2] = {};
  unsigned long Request[1 + RegisterCount] = {CallClock, Monotonic,
                                              uintptr_t(Now)};
  agentGate(Request, &NoAttention);
  Leader.Seconds = Now[0];
  Leader.Nanoseconds = Now[1];
}

long Call::registerEvent(const Entry &Posted, int Index) {
  bool NeedsKey = Events.isKey(Posted.EventData);
  for (unsigned I = 1; I != Process.variants; ++I)
    NeedsKey |= follower(I).DataDiffers;
  char Event[EventSize];
  Own.read(uintptr_t(Calls.bytes(Posted)), Event, EventDataOffset);
  Own.store(uintptr_t(Event + EventDataOffset),
            NeedsKey ? Posted.EventKey : Posted.EventData, 8);
  Events.set(Posted.EventKey, Posted.EventData);

  Words[1 + Index] = uintptr_t(Event);
  long Result = agentGate(Words, &Area.attention);
  Words[1 + Index] = Registers[Index];
  if (Result == 0)
    Events.confirm(Posted.EventKey);
  return Result;
}

long Call::execute(const Entry &Posted) {
  if (int Index = Data.find(Form::Event); Index >= 0)
    return registerEvent(Posted, Index);
  int Timeout = Data.find(Form::Milliseconds);
  bool IsTimed = Timeout >= 0 && int(Registers[Timeout]) > 0;
  if (IsTimed)
    noteTime();
  // A traced process is woken even by signals that it ignores. The monitor
  // knows whether EINTR is the program's to see.
  long Result = agentGate(Words, &Area.attention);
  if (Result == Interrupted && !Applies.IsFinal)
    Result = NotMade;
  Leader.WasInterrupted = IsTimed && Result == NotMade;
  return Result;
}

bool Call::finish(const Entry &Ended) {
  if (Ended.End == Outcome::Declined)
    return false;
  if (int Index = Data.find(Form::Events); Index >= 0)
    Events.translate(Registers[Index], Ended.Result);
  if (Ended.End != Outcome::Returned)
    return false;
  Words[0] = Ended.Result;
  return true;
}

bool Call::lead() {
  constexpr uint32_t CallsPerTime = 64, Line = 64;
  uint32_t Number = current(Leader.Progress), Start;
  if (peek(Area.attention) || !Data.measure() || !makeRoom(Number, Start))
    return false;
  Entry &Posted = Calls.entry(Number);
  Posted.RuleNumber = RuleNumber;
  Posted.Start = Start;
  if (!Data.post(Posted, Calls.bytes(Posted)))
    return false;
  if (int Index = Data.find(Form::Event); Index >= 0) {
    Posted.EventData = Own.load(Registers[Index] + EventDataOffset, 8);
    Posted.EventKey =
        Events.choose(Registers[0], Registers[2], Posted.EventData, false);
    if (!Posted.EventKey)
      return false;
  }
  announce(posted(Number));

  bool MayRun = Applies.How == Pace::RunAhead || awaitFollowers(posted(Number));
  if (MayRun && Applies.How == Pace::Wait)
    Leader.Slowest = done(Number - 1);
  long Result = MayRun ? execute(Posted) : NotMade;
  uint32_t Size = Posted.InputSize;
  Posted.End = Outcome::Declined;
  if (Result != NotMade) {
    Leader.IsSignalled = peek(Area.attention) & MVX_ATTENTION_SIGNAL;
    Posted.End = Leader.IsSignalled ? Outcome::Signalled : Outcome::Returned;
    Posted.Result = Result;
    Size = Data.give(Posted);
  }
  Leader.Head = (Start + Size + Line - 1) / Line * Line;
  if ((announce(done(Number)) || Number % CallsPerTime == 0) &&
      Result != NotMade)
    noteTime();
  return finish(Posted);
}

bool Call::follow() {
  Party &Self = follower(Process.variant);
  auto Announce = [&](uint32_t Progress) {
    publish(Self.Progress, Progress);
    if (peek(Leader.IsAsleep))
      wake(Self.Progress);
  };
  // The leader's choice counts, but one that is sure to decline need not be
  // waited for.
  uint32_t Number = current(Self.Progress);
  if (!Data.measure() ||
      !await(Self, Leader, posted(Number), Patience::Bounded, NoAttention))
    return false;
  Entry &Posted = Calls.entry(Number);
  if (Posted.RuleNumber != RuleNumber ||
      Posted.Start % DataSize + Data.size() + Data.room() > DataSize ||
      !Data.matches(Posted, Calls.bytes(Posted)))
    return false;
  if (int Index = Data.find(Form::Event); Index >= 0) {
    if (!HasEventTable)
      return false;
    uint64_t Value = Own.load(Registers[Index] + EventDataOffset, 8);
    Events.set(Posted.EventKey, Value);
    Self.DataDiffers = Value != Posted.EventData;
  }
  if (Applies.How == Pace::Wait)
    Announce(posted(Number));

  await(Self, Leader, done(Number), Patience::Endless, NoAttention);
  if (Posted.End != Outcome::Declined)
    Data.take(Posted);
  bool IsHandled = finish(Posted);
  Announce(done(Number));
  return IsHandled;
}

} // namespace

/// Words has the call's number and its arguments. If this returns true, the
/// result has replaced the number.
extern "C" bool agentCall(unsigned long *Words, mvx_thread *Thread) {
  uint64_t Registers[RegisterCount];
  for (unsigned I = 0; I != RegisterCount; ++I)
    Registers[I] = Words[1 + I];
  unsigned RuleNumber = AgentRules.find(Words[0], Registers);
  Pace How = AgentRules[RuleNumber].How;
  auto &State = *at<ProcessState>(Thread->process + ProcessStateOffset);
  if (How == Pace::Decline || Thread->alone || State.StandsAside)
    return false;

  if (How == Pace::ProcessId || How == Pace::ThreadId) {
    // A loop of these would hardly ever be found outside the agent.
    if (peek(at<mvx_leader_area>(Thread->leader)->attention) &
        MVX_ATTENTION_SIGNAL)
      return false;
    auto &Known = *at<ThreadState>(Thread->self + ThreadStateOffset);
    Words[0] = How == Pace::ProcessId ? Known.ProcessId : Known.ThreadId;
    return true;
  }
  Call Made(*Thread, State, Words, Registers, RuleNumber);
  return at<mvx_process>(Thread->process)->variant ? Made.follow()
                                                   : Made.lead();
}

extern "C" void *memcpy(void *To, const void *From, size_t Size) {
  agentCopy(To, From, Size);
  return To;
}
