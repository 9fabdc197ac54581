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

#include "runtime/agent/Dispatcher.h"
#include "runtime/agent/Queue.h"

// One function keeps a call's state in registers, and has no returns, which the
// processor mispredicts after a system call.
#pragma clang attribute push([[gnu::always_inline]], apply_to = function)

#include "runtime/agent/Codec.h"
#include "runtime/agent/Shortcut.h"

using namespace mvx::agent;

namespace {

class Call {
public:
  Call(mvx_thread &Thread, const ProcessState &State, unsigned long *Words,
       const uint64_t *Registers, unsigned RuleNumber)
      : Thread(Thread), Process(*at<mvx_process>(Thread.process)),
        Area(*at<mvx_leader_area>(Thread.leader)), Leader(partyOf(Area)),
        Private(Leader.Private), Calls(ringOf(Area)), Words(Words),
        Registers(Registers), RuleNumber(RuleNumber),
        Applies(AgentRules[RuleNumber]), Own(Process),
        Data(Own, Applies, Registers), Events(Own, State.EventTable),
        State(State), HasEventTable(State.EventTable),
        SharesDescriptors(State.SharesDescriptors), HasShadow(State.HasShadow) {
  }

  /// Both return false to decline.
  bool lead();
  bool follow();

  /// In the ordering code, a thread keeps its turn.
  bool takesTurns() const { return Queue::appliesTo(Thread) && !Thread.busy; }
  /// For the turn after a call that the agent has made, or 0.
  uint32_t Ticket = 0;

private:
  Party &follower(unsigned Index) const {
    return partyOf(*at<mvx_follower_area>(Thread.followers[Index]));
  }
  bool needsChecks() const { return Applies.Pointers && Leader.NeedsChecks; }
  bool measure();
  bool awaitFollowers(uint32_t Goal);
  bool followersHave(uint32_t Goal) const;
  bool awaitLeader(Party &Self, uint32_t Goal, Patience Kind);
  bool makeRoom(uint32_t Number, uint32_t Size, uint32_t &Start);
  bool announce(uint32_t Progress);
  void noteTime();
  long execute(const Entry &Posted);
  long registerEvent(const Entry &Posted, int Index);
  bool mayHaveReadSignals(const Entry &Ended, uint32_t Size) const;
  bool mayTakeStandIn() const;
  bool isPrivateFile(uint32_t Fd);
  bool runsAhead();
  bool isUnseen(Shortcut &Batch);
  void noteDescriptors(const Entry &Ended);
  bool finish(const Entry &Ended);
  void leaveTurn();

  mvx_thread &Thread;
  const mvx_process &Process;
  mvx_leader_area &Area;
  Party &Leader;
  PrivateDescriptors &Private;
  Ring &Calls;
  unsigned long *Words;
  const uint64_t *Registers;
  unsigned RuleNumber;
  const Rule &Applies;
  OwnMemory Own;
  Codec<OwnMemory> Data;
  EventTable<OwnMemory> Events;
  const ProcessState &State;
  bool HasEventTable, SharesDescriptors, HasShadow;
};

constexpr uint32_t NoAttention = 0, LineSize = 64;

constexpr uint32_t nextLine(uint32_t Offset) {
  return (Offset + LineSize - 1) / LineSize * LineSize;
}

/// Of the walks over the call's memory, only this one looks at the shadow.
bool Call::measure() {
  Own.HeedsShadow = HasShadow;
  bool IsForAgent = Data.measure();
  Own.HeedsShadow = false;
  return IsForAgent;
}

bool Call::awaitFollowers(uint32_t Goal) {
  for (unsigned I = 1; I < Process.variants; ++I)
    if (!await(Leader, follower(I), Goal, Patience::Bounded, Area.attention))
      return false;
  return true;
}

bool Call::followersHave(uint32_t Goal) const {
  for (unsigned I = 1; I < Process.variants; ++I)
    if (!hasReached(peek(follower(I).Progress), Goal))
      return false;
  return true;
}

/// By the follower's last look, which may be from before the numbers wrapped
/// round. The leader is never further ahead than the ring is long.
bool isKnownToBeAt(const Party &Self, uint32_t Goal) {
  return Self.Slowest - Goal <= done(EntryCount);
}

bool Call::awaitLeader(Party &Self, uint32_t Goal, Patience Kind) {
  if (isKnownToBeAt(Self, Goal))
    return true;
  bool IsThere = await(Self, Leader, Goal, Kind, NoAttention);
  Self.Slowest = peek(Leader.Progress);
  return IsThere;
}

/// Finds a place for this call's bytes, and waits until that and its entry are
/// free.
bool Call::makeRoom(uint32_t Number, uint32_t Size, uint32_t &Start) {
  Start = Leader.Head;
  if (Start % DataSize + Size > DataSize)
    Start += DataSize - Start % DataSize;
  for (;;) {
    uint32_t Oldest = current(Leader.Slowest);
    uint32_t Backlog = current(done(Number) - done(Oldest));
    if (Backlog == 0)
      Leader.Tail = Start;
    if (Backlog < EntryCount && Start + Size - Leader.Tail <= DataSize)
      return true;
    if (!awaitFollowers(done(Oldest)))
      return false;
    // They are usually much further, which spares the next calls a look.
    uint32_t Freed = Backlog;
    while (!followersHave(done(Oldest + Freed - 1)) && Freed != 1)
      Freed /= 2;
    Leader.Slowest = done(Oldest + Freed - 1);
    Leader.Tail = Calls.entry(Oldest + Freed).Start;
  }
}

/// Returns whether a follower was asleep.
bool Call::announce(uint32_t Progress) {
  Leader.Number = current(Progress);
  publish(Leader.Progress, Progress);
  for (unsigned I = 1; I < Process.variants; ++I)
    if (peek(follower(I).IsAsleep)) {
      wake(Leader.Progress);
      return true;
    }
  return false;
}

void Call::noteTime() {
  Time Now = readClock();
  Leader.Seconds = Now.Seconds;
  Leader.Nanoseconds = Now.Nanoseconds;
}

long Call::registerEvent(const Entry &Posted, int Index) {
  bool NeedsKey = Events.isKey(Posted.EventData);
  for (unsigned I = 1; I < Process.variants; ++I)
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
  if (int Index = Applies.Event; Index >= 0)
    return registerEvent(Posted, Index);
  int Timeout = Applies.Timeout;
  bool IsTimed = Timeout == OnDescriptor
                     ? peek(State.HasTimeouts)
                     : Timeout >= 0 && int(Registers[Timeout]) > 0;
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

/// Whether the output looks like that of a signalfd, whose values the monitor
/// must translate.
bool Call::mayHaveReadSignals(const Entry &Ended, uint32_t Size) const {
  constexpr uint32_t RecordSize = 128, SignalCount = 64;
  return peek(State.HasSignalFiles) && Size != Ended.InputSize &&
         Ended.Result > 0 && uint32_t(Ended.Result) % RecordSize == 0 &&
         Own.load(uintptr_t(Calls.bytes(Ended) + Ended.InputSize), 4) - 1 <
             SignalCount;
}

/// Whether the call's source may hold bytes that the monitor must replace with
/// each variant's own. They can come while the call waits.
bool Call::mayTakeStandIn() const {
  uint32_t Marks = Applies.Source ? peek(State.HoldingInodes) : 0;
  char Status[StatusSize];
  return Marks &&
         (gateCall(CallStat, uint32_t(Registers[Applies.Source - 1]), Status) ||
          (Marks & markOfInode(inodeOf(Status))));
}

bool Call::isPrivateFile(uint32_t Fd) {
  if (char Status[StatusSize]; Private.Candidates.contains(Fd))
    Private.setFile(Fd, gateCall(CallStat, Fd, Status) == 0 &&
                            isUnchangedByReading(Status));
  return Private.Files.contains(Fd);
}

bool Call::runsAhead() {
  if (needsChecks() ||
      (Applies.Effect == FileEffect::Closes && Private.HasLocked))
    return false;
  return Applies.How == Pace::RunAhead ||
         (Applies.How == Pace::RunAheadIfPrivate && !SharesDescriptors &&
          isPrivateFile(Registers[0]));
}

/// Whether the call can overtake held output, since it does not block and
/// nobody outside can notice it.
bool Call::isUnseen(Shortcut &Batch) {
  if (Batch.isIdle())
    return false;
  if (Applies.Use == Traffic::Query || Applies.Use == Traffic::QuickQuery ||
      Batch.readsOwnAtOnce())
    return true;
  if (SharesDescriptors)
    return false;
  if (Applies.Effect == FileEffect::OpensFile)
    return Batch.opensRegularFile();
  bool IsClosing = Applies.Effect == FileEffect::Closes;
  return (IsClosing ? !Private.HasLocked : Applies.Use == Traffic::Receives) &&
         isPrivateFile(Registers[0]);
}

void Call::noteDescriptors(const Entry &Ended) {
  long Result = Ended.Result;
  uint32_t Fd = Registers[0];
  bool IsNew = !SharesDescriptors && DescriptorSet::hasRoomFor(Result);
  switch (Applies.Effect) {
  case FileEffect::None:
    break;
  case FileEffect::OpensFolder:
    Private.setFile(Result, IsNew);
    break;
  case FileEffect::OpensFile:
    Private.setFile(Result, false);
    Private.Candidates.set(Result, IsNew);
    break;
  case FileEffect::Describes:
    if (Private.Candidates.contains(Fd) && Result == 0 &&
        Ended.InputSize <= 1 && Data.size() - Ended.InputSize == StatusSize)
      Private.setFile(
          Fd, isUnchangedByReading(Calls.bytes(Ended) + Ended.InputSize));
    break;
  case FileEffect::Copies:
    Private.setFile(Result, isPrivateFile(Fd));
    break;
  case FileEffect::Closes:
    Private.setFile(Fd, false);
    break;
  case FileEffect::Alters:
    Private.forget(Fd);
    break;
  case FileEffect::Locks:
    Private.HasLocked = 1;
    break;
  }
}

bool Call::finish(const Entry &Ended) {
  if (Ended.End == Outcome::Declined)
    return false;
  if (int Index = Applies.Events; Index >= 0)
    Events.translate(Registers[Index], Ended.Result);
  if (Ended.End != Outcome::Returned)
    return false;
  Words[0] = Ended.Result;
  Ticket = Ended.Ticket;
  return true;
}

void Call::leaveTurn() {
  if (takesTurns())
    Queue(Thread).leave();
}

bool Call::lead() {
  constexpr uint32_t CallsPerTime = 64;
  uint32_t Number = Leader.Number, Start;
  Shortcut Batch(Thread, Applies, Registers);
  bool MayKeepTurn = Leader.IsBatching && Batch.mayBeBrief();
  if (Leader.IsBatching != Batch.isOpen())
    Leader.IsBatching = Batch.isOpen();
  if (!MayKeepTurn)
    leaveTurn();
  if (peek(Area.attention) || Batch.needsMonitor() || mayTakeStandIn() ||
      !measure() ||
      !makeRoom(Number, Data.size() + Data.room() + Batch.room(), Start))
    return false;
  Entry &Posted = Calls.entry(Number);
  Posted.RuleNumber = RuleNumber;
  Posted.Start = Start;
  if (!Data.post(Posted, Calls.bytes(Posted)))
    return false;
  if (int Index = Applies.Event; Index >= 0) {
    Posted.EventData = Own.load(Registers[Index] + EventDataOffset, 8);
    Posted.EventKey =
        Events.choose(Registers[0], Registers[2], Posted.EventData, false);
    if (!Posted.EventKey)
      return false;
  }
  // A held call must not be declined, or its followers would pass it unseen.
  long Held = Batch.hold(posted(Number), Calls.bytes(Posted), Posted.InputSize,
                         Data.room());
  bool IsUnseen = Held || (!needsChecks() && isUnseen(Batch));
  bool IsAhead =
      IsUnseen || runsAhead() || (!needsChecks() && Batch.readsOwn());
  bool KeepsTurn =
      MayKeepTurn && IsUnseen && takesTurns() && Queue(Thread).keep();
  if (MayKeepTurn && !KeepsTurn)
    leaveTurn();
  Posted.IsAhead = IsAhead;
  Posted.KeepsTurn = KeepsTurn;
  announce(posted(Number));

  bool MayRun = (IsUnseen || Batch.drain()) &&
                (IsAhead || awaitFollowers(posted(Number)));
  if (MayRun && !IsAhead) {
    Leader.Slowest = done(Number - 1);
    Leader.Tail = Start;
  }
  long Result = Held ? Held : MayRun ? Batch.note(execute(Posted)) : NotMade;
  uint32_t Size = Data.size();
  Posted.End = Outcome::Declined;
  if (Result != NotMade) {
    Posted.Result = Result;
    Size = Data.give(Posted);
    Leader.IsSignalled = (peek(Area.attention) & MVX_ATTENTION_SIGNAL) ||
                         mayHaveReadSignals(Posted, Size) ||
                         (Result > 0 && mayTakeStandIn());
    Posted.End = Leader.IsSignalled ? Outcome::Signalled : Outcome::Returned;
    Posted.Ticket = takesTurns() && !KeepsTurn && !Leader.IsSignalled
                        ? Queue(Thread).draw()
                        : 0;
  }
  Posted.Size = Size;
  Leader.Head = nextLine(Start + Size);
  if ((announce(done(Number)) ||
       (Number % CallsPerTime == 0 && followersHave(done(Number - 1)))) &&
      Result != NotMade)
    noteTime();
  if (Result != NotMade)
    noteDescriptors(Posted);
  if (Leader.WantsKnock)
    knock(Distance::FarFollower);
  return finish(Posted);
}

bool Call::follow() {
  Party &Self = follower(Process.variant);
  auto Announce = [&](uint32_t Progress) {
    Self.Number = current(Progress);
    publish(Self.Progress, Progress);
    if (peek(Leader.IsAsleep))
      wake(Self.Progress);
  };
  // The leader's choice counts, but one that is sure to decline need not be
  // waited for.
  uint32_t Number = Self.Number;
  bool MayKeepTurn = takesTurns() && mayBeBrief(Applies.Use) &&
                     (peek(Leader.IsBatching) ||
                      hasReached(peek(Leader.Progress), posted(Number)));
  if (!MayKeepTurn)
    leaveTurn();
  if (!measure())
    return false;
  if (!awaitLeader(Self, posted(Number), Patience::Bounded))
    return false;
  if (MayKeepTurn && !Calls.entry(Number).KeepsTurn)
    leaveTurn();
  // To look at a call before it is done would take its lines from the leader.
  if (Applies.How == Pace::RunAhead && !needsChecks())
    awaitLeader(Self, done(Number), Patience::Bounded);
  Entry &Posted = Calls.entry(Number);
  if (Posted.RuleNumber != Applies.Leaders ||
      Posted.Start % DataSize + Data.size() + Data.room() > DataSize ||
      !Data.matches(Posted, Calls.bytes(Posted)))
    return false;
  if (int Index = Applies.Event; Index >= 0) {
    if (!HasEventTable)
      return false;
    uint64_t Value = Own.load(Registers[Index] + EventDataOffset, 8);
    Events.set(Posted.EventKey, Value);
    Self.DataDiffers = Value != Posted.EventData;
  }
  if (!Posted.IsAhead)
    Announce(posted(Number));

  awaitLeader(Self, done(Number), Patience::Endless);
  if (Posted.End != Outcome::Declined)
    Data.take(Posted);
  bool IsHandled = finish(Posted);
  Announce(done(Number));
  return IsHandled;
}

uint32_t serveTurnCall(Queue Turns, unsigned long What, uint32_t Ticket) {
  if (What == MVX_TURN_DRAW)
    return Turns.draw();
  if (What == MVX_TURN_AWAIT)
    Turns.await(Ticket);
  else if (What == MVX_TURN_FORFEIT)
    Turns.forfeit();
  else
    Turns.leave();
  return 0;
}

} // namespace

#pragma clang attribute pop

/// Waits for the ticket that the monitor has given. Returns where to go on.
extern "C" uintptr_t agentQueue(mvx_thread *Thread) {
  const Seat &Self = *at<Seat>(Thread->turn_held);
  // A backtrace looks for it where a call's return address is saved.
  constexpr unsigned ReturnSlot = MVX_THREAD_SIZE - (Is64Bit ? 24 : 8);
  *at<volatile uintptr_t>(Thread->self + ReturnSlot) = Self.Resume;
  Queue(*Thread).await(Self.Given);
  return Self.Resume;
}

/// Words has the call's number and its arguments. If this returns true, the
/// result has replaced the number.
extern "C" bool agentCall(unsigned long *Words, mvx_thread *Thread) {
  if (Words[0] == MVX_TURN_CALL && Queue::appliesTo(*Thread)) {
    Words[0] = serveTurnCall(Queue(*Thread), Words[1], Words[2]);
    return true;
  }
  uint64_t Registers[RegisterCount];
  for (unsigned I = 0; I != RegisterCount; ++I)
    Registers[I] = Words[1 + I];
  unsigned RuleNumber = AgentRules.find(Words[0], Registers);
  Pace How = AgentRules[RuleNumber].How;
  auto &State = *at<ProcessState>(Thread->process + ProcessStateOffset);
  bool Leads = CanLead && at<mvx_process>(Thread->process)->variant == 0;
  auto Decline = [&] {
    if (Leads)
      partyOf(*at<mvx_leader_area>(Thread->leader)).HasDeclined = true;
    return false;
  };
  if (How == Pace::Decline || Thread->alone || State.StandsAside)
    return Decline();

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
  bool IsMade = Leads ? Made.lead() : Made.follow();
  if (Made.Ticket && Made.takesTurns())
    Queue(*Thread).await(Made.Ticket);
  return IsMade || Decline();
}

extern "C" void *memcpy(void *To, const void *From, size_t Size) {
  agentCopy(To, From, Size);
  return To;
}
