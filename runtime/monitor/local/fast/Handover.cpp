//===- Handover.cpp - Taking over from the agents -------------------------===//

#include "runtime/monitor/local/fast/Handover.h"
#include "runtime/agent/Codec.h"
#include "runtime/monitor/local/fast/Batches.h"
#include "runtime/monitor/local/fast/EventKeys.h"
#include "runtime/monitor/local/fast/PostedCall.h"
#include "runtime/monitor/local/fast/VariantMemory.h"
#include "runtime/syscalls/Compare.h"
#include "runtime/syscalls/Meaning.h"

#include <algorithm>
#include <atomic>

namespace mvx::monitor {

using namespace agent;
using namespace syscalls;

Party &Handover::partyOf(const Variant &V) const {
  return Areas->party(V.Index);
}

uint32_t Handover::progressOf(const Variant &V) const {
  return std::atomic_ref(partyOf(V).Progress) & ~Away;
}

/// A copy of a call in the ring whose sizes can be trusted.
Entry Handover::entryOf(uint32_t Number) const {
  Entry Copy = ringOf(Areas->leader()).entry(Number);
  Copy.Start %= DataSize;
  Copy.InputSize = std::min(Copy.InputSize, DataSize - Copy.Start);
  return Copy;
}

/// The row of a call in the ring, or null.
const Row *Handover::rowOf(const Entry &Posted) const {
  const Rule *Applies = Agent.rule(Leader.Process.abi(), Posted.RuleNumber);
  return Applies ? &allRows()[Applies->Row] : nullptr;
}

void Handover::setAway(Variant &V, bool IsAway) {
  if (!Agent.isOn())
    return;
  if (IsAway)
    Areas->announce(V.Index, progressOf(V) | Away);
  else if (V.Far && (partyOf(V).Progress & Away))
    Areas->announce(V.Index, progressOf(V));
  else if (partyOf(V).Progress & Away)
    std::atomic_ref(partyOf(V).Progress) &= ~Away;
  if (!V.isLeader() && !Owner.IsFailing)
    Areas->setAttention(MVX_ATTENTION_WAITING, IsAway);
}

/// Null if the leader has posted nonsense.
std::unique_ptr<PostedCall> Handover::unpack(const Entry &Posted) const {
  Abi Which = Leader.Process.abi();
  const Rule *Applies = Agent.rule(Which, Posted.RuleNumber);
  if (!Applies)
    return nullptr;
  return std::make_unique<PostedCall>(
      *Applies, Which, Posted,
      std::string_view(ringOf(Areas->leader()).bytes(Posted),
                       DataSize - Posted.Start));
}

bool Handover::followAlike(Variant &V, Entry Posted, bool IsDone) const {
  Abi Which = V.Process.abi();
  const RuleIndex &Rules = Agent.rules(Which);
  Arguments Registers = V.Raw.Registers;
  for (uint64_t &Value : Registers)
    Value = wordSize(Which) == 4 ? uint32_t(Value) : Value;
  unsigned RuleNumber = Rules.find(V.Raw.Number, Registers.data());
  VariantMemory Own(V.Process);
  Codec Data(Own, Rules[RuleNumber], Registers.data());
  if (RuleNumber != Posted.RuleNumber || !Data.measure() ||
      Posted.Start + Data.size() + Data.room() > DataSize ||
      !Data.matches(Posted, ringOf(Areas->leader()).bytes(Posted)))
    return false;
  if (IsDone)
    Data.take(Posted);
  if (IsDone && Own.HasFailed)
    V.BadOutput = Data.findOutput();
  return true;
}

bool Handover::followByMeaning(Variant &V, const Entry &Posted,
                               bool IsDone) const {
  std::unique_ptr<PostedCall> Leaders = unpack(Posted);
  if (!Leaders ||
      compare(meaningOf(reduce(Leaders->Made, *Leaders), Leaders->Made.CallAbi),
              V.Asked.compared()))
    return false;
  if (IsDone)
    V.BadOutput = V.accept(Leaders->reply());
  return true;
}

Handover::Outcome Handover::catchUp(Variant &V, bool MayGoAlone,
                                    uint32_t &Ticket) {
  while (Agent.isOn() && !V.isLeader() &&
         (V.isAt(Request::Call) || V.isAt(Request::Counter))) {
    uint32_t Number = current(progressOf(V)), Leaders = progressOf(Leader);
    if (!hasReached(Leaders, posted(Number)))
      break;
    Entry Posted = entryOf(Number);
    bool IsDone = hasReached(Leaders, done(Number));
    if (IsDone && Posted.End == agent::Outcome::Declined) {
      Areas->announce(V.Index, done(Number) | Away);
      continue;
    }

    bool Agrees = V.isAt(Request::Call) && !V.Asked.IsForeign &&
                  (V.Process.abi() == Leader.Process.abi()
                       ? followAlike(V, Posted, IsDone)
                       : followByMeaning(V, Posted, IsDone));
    if (!IsDone)
      return Agrees && Posted.IsAhead ? IsExecuting : Waits;
    if (!Agrees)
      return MayGoAlone ? GoesAlone : V.isPresent() ? Disagrees : Waits;
    if (V.BadOutput && V.isPresent())
      return CannotTake;
    translateEvents(V, Posted.Result);
    Areas->announce(V.Index, done(Number) | Away);
    if (Posted.End != agent::Outcome::Signalled) {
      V.Process.skip(V.resultFor(Posted.Result));
      Ticket = Posted.Ticket;
      return Answered;
    }
    V.readCall(Leader.Process.pid());
  }
  return Waits;
}

bool Handover::keepsTurn(const Variant &V) const {
  uint32_t Number = current(progressOf(V));
  if (!Agent.isOn() || !hasReached(progressOf(Leader), posted(Number)))
    return false;
  Entry Posted = entryOf(Number);
  return Posted.KeepsTurn && Posted.End != agent::Outcome::Declined &&
         (rowOf(Posted) == V.Made.Entry || V.Source.isMixed());
}

void Handover::recallPosted(const Variant &V) {
  static std::unique_ptr<PostedCall> Kept;
  Kept = unpack(entryOf(current(progressOf(V))));
  if (!Kept)
    return;
  Leader.Made = Kept->Made;
  Leader.Asked = {Request::Call};
  Leader.reduceCall(*Kept);
  Leader.HasRunAhead = true;
}

Handover::Unfinished Handover::takeOver() {
  if (!Agent.isOn())
    return {};
  ProgressAtMeeting = progressOf(Leader);
  if (std::exchange(leaders().IsSignalled, 0))
    return {entryOf(current(ProgressAtMeeting) - 1).Result};
  return {.WasInterrupted = std::exchange(leaders().WasInterrupted, 0) &&
                            Leader.Made.Entry &&
                            Leader.Made.Entry->isFrequent()};
}

bool Handover::hasMissedAgent() {
  const Row &Entry = *Leader.Made.Entry;
  return Agent.isOn() && !std::exchange(leaders().HasDeclined, 0) &&
         Entry.has(Trait(Sends | Input));
}

Clock::time_point Handover::lastTime() const {
  if (!Agent.isOn())
    return {};
  return Clock::time_point(std::chrono::seconds(leaders().Seconds) +
                           std::chrono::nanoseconds(leaders().Nanoseconds));
}

bool Handover::gaveEntropy() const {
  if (!Agent.isOn() || progressOf(Leader) == ProgressAtMeeting)
    return false;
  const Row *Last = rowOf(entryOf(current(progressOf(Leader)) - 1));
  return Last && Last->has(Entropy);
}

bool Handover::haveFollowersAdvanced() {
  // None counts for more than the leader.
  uint32_t Sum = 0;
  for (const Variant &V : Members)
    if (Agent.isOn() && !V.isLeader()) {
      uint32_t Own = progressOf(V), Leaders = progressOf(Leader);
      Sum += hasReached(Own, Leaders) ? Leaders : Own;
    }
  return !hasReached(std::exchange(FollowersProgress, Sum), Sum);
}

uint64_t Handover::unseenProgress() const {
  return progressOf(Leader) + Areas->countOperations(Leader);
}

bool Handover::areAtLikePoints() const {
  if (Agent.isOn() && (leaders().IsSignalled || leaders().WasInterrupted))
    return false;
  return std::ranges::all_of(Members, [&](const Variant &V) {
    uint64_t Ip = V.Process.ip();
    return (!Agent.isOn() || progressOf(V) == progressOf(Leader)) &&
           !V.Home->Agent.contains(Ip) && !V.Home->Trampolines.contains(Ip) &&
           !Areas->isOrdering(V) &&
           Areas->countOperations(V) == Areas->countOperations(Leader);
  });
}

bool Handover::noteWakening() {
  Tracee &Process = Leader.Process;
  if (!Leader.Home->Agent.End || Process.ip() != Agent.gate(Process.abi()))
    return false;
  if (Process.result() > 0) {
    Areas->setAttention(MVX_ATTENTION_SIGNAL, true);
    return true;
  }
  if (Leader.Home->HasTimeouts)
    closeGate();
  return false;
}

void Handover::closeGate() {
  const Landmarks &Marks = Agent.landmarks(Leader.Process.abi());
  Tracee &Process = Leader.Process;
  uint64_t Offset = Process.ip() - Leader.Home->Agent.Start;
  if (!Leader.Home->Agent.End || Offset < Marks.GateStart ||
      Offset > Marks.GateEnd ||
      (Offset == Marks.GateEnd && !Process.isInInterruptedCall()))
    return;
  Process.skip(NotMade);
  Process.jump(Leader.Home->Agent.Start + Marks.GateEnd);
}

bool Handover::recover(Variant &V) {
  uint64_t Start = V.Home->Agent.Start, Ip = V.Process.ip();
  if (!V.Home->Agent.contains(Ip) ||
      V.Process.sp() - Areas->thread(V.Index).Value >= MVX_THREAD_SIZE)
    return false;
  const Landmarks &Marks = Agent.landmarks(V.Process.abi());
  uint32_t Progress = progressOf(V);
  if (!V.isLeader() || Progress != posted(current(Progress)))
    V.Process.jump(Start + Marks.Recovery);
  else if (Ip == Start + Marks.CopyStart)
    // The kernel has not written all that it says, as with MSG_TRUNC.
    V.Process.jump(Start + Marks.CopyEnd);
  else
    fail("the program unmapped an argument of a call while that was running");
  undoForcedSignal(V, V.Process.signalInfo().si_signo);
  return true;
}

void Handover::tellIds(Variant &V) {
  ThreadState Ids = {
      uint32_t(Owner.pid()), uint32_t(Leader.Process.pid()),
      V.isLeader() && Owner.Output ? Owner.Output->address().Value : 0};
  V.Process.write(Areas->thread(V.Index) + ThreadStateOffset, bytesOf(Ids));
}

static bool hasShadow(const Variant &V) {
  return V.Home->Runtime.AsanReport.End;
}

/// The monitor must see V's calls while it has files of its own, and the next
/// after a sanitizer's warning, to print that in its place. Any variant may
/// have loaded ASan since it last stopped.
void Handover::tellStandAside(Variant &V) {
  if (Agent.isOn() && !hasShadow(Leader) &&
      std::ranges::any_of(Members, hasShadow))
    leaders().NeedsChecks = 1;
  Space &Home = *V.Home;
  bool IsNeeded =
      V.Process.FreeFd || !Home.Views.empty() || !V.Message.empty() ||
      std::ranges::any_of(Home.OwnFiles,
                          [](const auto &File) { return File.second.IsPipe; });
  if (std::exchange(Home.AgentStandsAside, IsNeeded) != IsNeeded)
    V.tellAgent(offsetof(ProcessState, StandsAside), IsNeeded);
}

void Handover::forgetDescriptors() {
  if (!Agent.isOn())
    return;
  const Row *Entry = Leader.Made.Entry;
  if (!Entry || Entry->How == Handling::Clone || Entry->has(ClosesRange) ||
      Entry->find(Kind::Message) >= 0 || Entry->find(Kind::Messages) >= 0)
    return forgetFiles();
  leaders().Private.HasLocked |= Entry->has(Locks);
  // Such a call is here only for a signal, or for its size.
  if (Entry->isFrequent() && !Entry->has(Trait(Closes | Copies | Alters)))
    return;
  for (unsigned I = 0; I != MaxArguments; ++I)
    if (Entry->Args[I].What == Kind::Fd)
      leaders().Private.forget(Leader.Made.Args[I]);
}

} // namespace mvx::monitor
