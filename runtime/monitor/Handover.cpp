//===- Handover.cpp - Taking over from the agents -------------------------===//
//
// A variant whose agent declines a call comes to the monitor, while the others
// may be anywhere in the ring (runtime/agent/Protocol.h). The monitor marks it
// as away, which makes those that wait for it decline too. If it is a follower
// and the leader has run ahead, the monitor plays its part in the ring.
//
// With --lockstep=isolated none of this runs, and the monitor reads nothing
// from memory that variants share.
//
//===----------------------------------------------------------------------===//

#include "runtime/agent/Codec.h"
#include "runtime/monitor/Report.h"
#include "runtime/monitor/Session.h"
#include "runtime/monitor/Slot.h"
#include "runtime/monitor/VariantMemory.h"
#include "runtime/syscalls/Outputs.h"

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstring>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace agent;
using namespace syscalls;

namespace {
/// The input of a call in the ring, at addresses that count from 1.
class PostedInput final : public Memory {
public:
  explicit PostedInput(std::string_view Bytes) : Bytes(Bytes) {}

  size_t read(Remote From, char *To, size_t Size) const override {
    return From.Value - 1 < Bytes.size() ? Bytes.copy(To, Size, From.Value - 1)
                                         : 0;
  }
  size_t write(Remote, std::string_view) override { return 0; }

private:
  std::string Bytes;
};
} // namespace

static Party &partyIn(const Slot &Shared, const Variant &V) {
  return V.isLeader() ? partyOf(Shared.leader())
                      : partyOf(Shared.follower(V.Index));
}

static uint32_t progressOf(const Slot &Shared, const Variant &V) {
  return std::atomic_ref(partyIn(Shared, V).Progress) & ~Away;
}

/// V is stopped, so nothing else writes its word.
static void announce(const Slot &Shared, const Variant &V, uint32_t Progress) {
  partyIn(Shared, V).Number = current(Progress);
  uint32_t &Word = partyIn(Shared, V).Progress;
  if (std::atomic_ref(Word).exchange(Progress) != Progress)
    syscall(SYS_futex, &Word, FUTEX_WAKE, INT_MAX);
}

/// A copy of a call in the ring whose sizes can be trusted.
static Entry entryOf(const Slot &Shared, uint32_t Number) {
  Entry Copy = ringOf(Shared.leader()).entry(Number);
  Copy.Start %= DataSize;
  Copy.InputSize = std::min(Copy.InputSize, DataSize - Copy.Start);
  return Copy;
}

void Group::setAway(Variant &V, bool IsAway) {
  if (!Run.Agent.isOn())
    return;
  if (IsAway)
    announce(*Memory, V, progressOf(*Memory, V) | Away);
  else if (partyIn(*Memory, V).Progress & Away)
    std::atomic_ref(partyIn(*Memory, V).Progress) &= ~Away;
  if (!V.isLeader() && !Owner->IsFailing)
    Memory->setAttention(MVX_ATTENTION_WAITING, IsAway);
}

Clock::time_point Group::agentsTime() const {
  const Party &Leaders = partyOf(Memory->leader());
  if (!Run.Agent.isOn())
    return {};
  return Clock::time_point(std::chrono::seconds(Leaders.Seconds) +
                           std::chrono::nanoseconds(Leaders.Nanoseconds));
}

bool Group::isRingEmpty() const {
  if (!Run.Agent.isOn())
    return true;
  const Party &Leaders = partyOf(Memory->leader());
  return !Leaders.IsSignalled && !Leaders.WasInterrupted &&
         std::ranges::all_of(Members, [&](const Variant &V) {
           return progressOf(*Memory, V) == progressOf(*Memory, Leader);
         });
}

/// The row of a call in the ring, or null.
const Row *Group::rowOf(const Entry &Posted) const {
  const Rule *Applies = Run.Agent.rule(Leader.Process.abi(), Posted.RuleNumber);
  return Applies ? &allRows()[Applies->Row] : nullptr;
}

/// The leader is long past the call that V disagrees with, so the report has it
/// from the ring.
void Group::alarmOverPostedCall(const Entry &Posted) {
  Run.holdAll();
  haltLeader();
  PostedInput Input({ringOf(Memory->leader()).bytes(Posted), Posted.InputSize});
  if (const Row *Called = rowOf(Posted)) {
    Arguments Registers;
    std::ranges::copy(Posted.Arguments, Registers.begin());
    Abi Which = Leader.Process.abi();
    Leader.Made = decode(Which, Called->number(Which), Registers, Input);
    Leader.Reduced = reduce(Leader.Made, Input);
    Leader.State = Variant::AtCall;
    Leader.HasRunAhead = true;
  }
  raiseAlarm();
}

/// Plays the part of a follower that has arrived, for the calls that the leader
/// has posted. Returns true if the leader is executing V's call.
bool Group::catchUp(Variant &V) {
  while (V.State == Variant::AtCall || V.State == Variant::AtCounter) {
    uint32_t Number = current(progressOf(*Memory, V));
    uint32_t Leaders = progressOf(*Memory, Leader);
    if (!hasReached(Leaders, posted(Number)))
      return false;
    Entry Posted = entryOf(*Memory, Number);
    bool IsDone = hasReached(Leaders, done(Number));
    if (IsDone && Posted.End == Outcome::Declined) {
      announce(*Memory, V, done(Number) | Away);
      continue;
    }

    Abi Which = V.Process.abi();
    const RuleIndex &Rules = Run.Agent.rules(Which);
    Arguments Registers = V.Raw.Registers;
    for (uint64_t &Value : Registers)
      Value = Which == Abi::I386 ? uint32_t(Value) : Value;
    unsigned RuleNumber = Rules.find(V.Raw.Number, Registers.data());
    VariantMemory Own(V.Process);
    Codec Data(Own, Rules[RuleNumber], Registers.data());
    bool Agrees = V.State == Variant::AtCall && V.Raw.CallAbi == Which &&
                  RuleNumber == Posted.RuleNumber && Data.measure() &&
                  Posted.Start + Data.size() + Data.room() <= DataSize &&
                  Data.matches(Posted, ringOf(Memory->leader()).bytes(Posted));
    if (!IsDone)
      return Agrees && Posted.IsAhead;
    if (!Agrees && isExtra(V)) {
      proceed(V);
      return false;
    }
    if (!Agrees && !V.Process.isStillStopped())
      return false;
    if (!Agrees)
      alarmOverPostedCall(Posted);

    Data.take(Posted);
    if (Own.HasFailed && V.Process.isStillStopped())
      Run.stop([&] { return describeBadOutput(V, Data.findOutput()); });
    translateEvents(V, Posted.Result);
    announce(*Memory, V, done(Number) | Away);
    if (Posted.End == Outcome::Signalled) {
      V.readCall(Leader.Process.pid());
    } else {
      Waited = {};
      V.Process.skip(Posted.Result);
      proceed(V);
    }
  }
  return false;
}

bool Group::catchUp() {
  bool IsExecuting = false;
  for (Variant &V : Members)
    if (Run.Agent.isOn() && !V.isLeader())
      IsExecuting |= catchUp(V);
  return IsExecuting;
}

/// Whether the last call of the leader's agent can have seeded a file's name.
bool Group::agentGaveEntropy() const {
  if (!Run.Agent.isOn() || progressOf(*Memory, Leader) == ProgressAtMeeting)
    return false;
  const Row *Last =
      rowOf(entryOf(*Memory, current(progressOf(*Memory, Leader)) - 1));
  return Last && Last->has(Entropy);
}

/// The sum of how far they are, but no further than the leader.
uint32_t Group::followersProgress() const {
  uint32_t Sum = 0;
  for (const Variant &V : Members)
    if (Run.Agent.isOn() && !V.isLeader()) {
      uint32_t Own = progressOf(*Memory, V),
               Leaders = progressOf(*Memory, Leader);
      Sum += hasReached(Own, Leaders) ? Leaders : Own;
    }
  return Sum;
}

/// The program must not see or pass on processors that it has not chosen.
static bool involvesProcessors(const Variant &V) {
  const Row &Entry = *V.Made.Entry;
  const std::string *Path =
      Entry.has(Opens) ? V.Reduced.text(Entry.find(Kind::Path)) : nullptr;
  return Entry.How == Policy::Clone || Entry.How == Policy::Exec ||
         (Path && Path->starts_with("/proc/") && Path->ends_with("/status"));
}

void Group::reviewProcessors() {
  constexpr uint32_t NumberMask = 0xfff;
  Party &Leaders = partyOf(Memory->leader());
  bool IsDue = std::exchange(Leaders.IsForReview, 0);
  if (!Run.Agent.isOn() || involvesProcessors(Leader))
    return releaseProcessors();
  if (!IsDue || Starting)
    return;
  std::vector<Seating::Seat> Seats;
  for (Variant &V : Members)
    Seats.push_back(
        {V.Process.pid(), partyIn(*Memory, V).Processor & NumberMask});
  auto [Next, IfShared] = Processors.review(Seats, current(ProgressAtMeeting));
  Leaders.NextReview = Next.time_since_epoch().count();
  Leaders.NextReviewIfShared = IfShared.time_since_epoch().count();
}

/// All agree on a call. Returns true if that is one which the leader's agent
/// has begun, and this has dealt with it.
bool Group::resumeAgentsCall() {
  if (!Run.Agent.isOn())
    return false;
  Party &Leaders = partyOf(Memory->leader());
  ProgressAtMeeting = progressOf(*Memory, Leader);
  if (std::exchange(Leaders.IsSignalled, 0)) {
    Entry Last = entryOf(*Memory, current(ProgressAtMeeting) - 1);
    visit(Last.Result);
    return true;
  }
  if (!std::exchange(Leaders.WasInterrupted, 0) ||
      !Leader.Made.Entry->isFrequent())
    return false;
  CallStart = agentsTime();
  restartCall();
  return true;
}

/// A signal has been deferred. If the leader is in the gate, it must come out.
void Group::closeGate() {
  const Landmarks &Marks = Run.Agent.landmarks(Leader.Process.abi());
  Tracee &Process = Leader.Process;
  uint64_t Offset = Process.ip() - Leader.Home->Agent.Start;
  if (!Leader.Home->Agent.End || Offset < Marks.GateStart ||
      Offset > Marks.GateEnd ||
      (Offset == Marks.GateEnd && !Process.isInInterruptedCall()))
    return;
  Process.skip(NotMade);
  Process.jump(Leader.Home->Agent.Start + Marks.GateEnd);
}

/// Returns true if the fault is the agent's, which has met a bad pointer.
bool Group::recoverAgent(Variant &V) {
  uint64_t Start = V.Home->Agent.Start, Ip = V.Process.ip();
  if (!V.Home->Agent.contains(Ip) ||
      V.Process.sp() - Memory->thread(V.Index).Value >= MVX_THREAD_SIZE)
    return false;
  const Landmarks &Marks = Run.Agent.landmarks(V.Process.abi());
  uint32_t Progress = progressOf(*Memory, V);
  if (!V.isLeader() || Progress != posted(current(Progress)))
    V.Process.jump(Start + Marks.Recovery);
  else if (Ip == Start + Marks.CopyStart)
    // The kernel has not written all that it says, as with MSG_TRUNC.
    V.Process.jump(Start + Marks.CopyEnd);
  else
    fail("the program unmapped an argument of a call while that was running");
  undoForcedSignal(V, V.Process.signalInfo().si_signo);
  proceed(V);
  return true;
}

/// Tells V's agent what it can answer by itself.
void Group::tellIds(Variant &V) {
  ThreadState Ids = {uint32_t(Owner->pid()), uint32_t(Leader.Process.pid())};
  V.Process.write(Memory->thread(V.Index) + ThreadStateOffset, bytesOf(Ids));
}

static bool hasShadow(const Variant &V) {
  return V.Home->Runtime.AsanReport.End;
}

/// The monitor must see V's calls while it has files of its own, and the next
/// after a sanitizer's warning, to print that in its place. Any variant may
/// have loaded ASan since it last stopped.
void Group::tellStandAside(Variant &V) {
  if (Run.Agent.isOn() && !hasShadow(Leader) &&
      std::ranges::any_of(Members, hasShadow))
    partyOf(Memory->leader()).NeedsChecks = 1;
  Space &Home = *V.Home;
  bool IsNeeded =
      V.Process.FreeFd || !Home.Views.empty() || !V.Message.empty() ||
      std::ranges::any_of(Home.OwnFiles,
                          [](const auto &File) { return File.second.IsPipe; });
  if (std::exchange(Home.AgentStandsAside, IsNeeded) != IsNeeded)
    V.Process.storeNumber(Home.Block + ProcessStateOffset +
                              offsetof(ProcessState, StandsAside),
                          IsNeeded, sizeof(uint32_t));
}

} // namespace mvx::monitor
