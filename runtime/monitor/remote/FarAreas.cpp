//===- FarAreas.cpp - A thread's areas, for a follower on a deputy --------===//

#include "runtime/monitor/remote/FarAreas.h"

#include <algorithm>
#include <atomic>

namespace mvx::monitor {

using namespace agent;
using namespace link;

FarAreas::FarAreas(Host &There, mvx_leader_area &Leader, uint64_t LeadersSize,
                   mvx_follower_area &Follower)
    : There(There), Leader(Leader), Follower(Follower),
      LeadersId(There.Files.makeMemory(LeadersSize)),
      OwnId(There.Files.makeMemory(sizeof(Follower))) {
  There.Twins[OwnId] = this;
  reset();
}

FarAreas::~FarAreas() {
  There.Twins.erase(OwnId);
  for (MemoryId Id : {LeadersId, OwnId})
    There.Line.tell(DropMemory, Id);
}

void FarAreas::reset() {
  Sent = {};
  Settings = {};
  partyOf(Follower).Apart = Distance::FarFollower;
  There.Line.tell(Pair, LeadersId, OwnId);
}

void FarAreas::offer(bool IsOwn) {
  There.Line.tell(OfferMemory, IsOwn ? OwnId : LeadersId, IsOwn);
}

void FarAreas::announce(uint32_t Progress) {
  There.Line.tell(Announce, OwnId, Progress);
}

void FarAreas::step(const FarAreas &Turns, TurnStep Step) {
  There.Line.tell(StepTurns, Turns.OwnId, OwnId, Step);
}

void FarAreas::setWatched(bool Is) {
  std::atomic_ref(partyOf(Leader).WantsKnock) = !Is;
}

void FarAreas::send(const void *Start, size_t Size) {
  const auto *Bytes = static_cast<const char *>(Start);
  if (Size)
    There.Files.store(LeadersId,
                      Bytes - reinterpret_cast<const char *>(&Leader),
                      {Bytes, Size});
}

bool FarAreas::sendSettings() {
  const Party &Own = partyOf(Leader);
  static_assert(offsetof(Party, IsBatching) ==
                offsetof(Party, NeedsChecks) + 4);
  const std::string_view All[] = {
      bytesOf(Leader.orders_barriers),
      bytesOf(Own).substr(offsetof(Party, NeedsChecks), 2 * sizeof(uint32_t)),
      bytesOf(Own.Turns.Forfeits).substr(0, Own.Turns.Served ? -1 : 0)};
  bool HasChanged = false;
  for (size_t I = 0; I != Settings.size(); ++I) {
    std::string &Known = Settings[I];
    Known.resize(All[I].size());
    if (Known == All[I])
      continue;
    std::string Now(All[I]);
    size_t First = std::ranges::mismatch(Now, Known).in1 - Now.begin();
    size_t End = Now.rend() -
                 std::mismatch(Now.rbegin(), Now.rend(), Known.rbegin()).first;
    There.Files.store(LeadersId,
                      All[I].data() + First -
                          reinterpret_cast<const char *>(&Leader),
                      std::string_view(Now).substr(First, End - First));
    Known = std::move(Now);
    HasChanged = true;
  }
  return HasChanged;
}

void FarAreas::sendRecords(const void *Ring, size_t RingSize, size_t RecordSize,
                           uint32_t From, uint32_t To) {
  size_t Start = From * RecordSize % RingSize;
  size_t Size = std::min((To - From) * RecordSize, RingSize);
  size_t First = std::min(Size, RingSize - Start);
  send(static_cast<const char *>(Ring) + Start, First);
  send(Ring, Size - First);
}

/// From and To are words of progress. The leader may write any sizes, and still
/// nothing outside of its ring is sent.
void FarAreas::sendCalls(uint32_t From, uint32_t To) {
  constexpr uint32_t LongestGap = 64;
  Ring &Calls = ringOf(Leader);
  uint32_t First = current(From);
  uint32_t Count = current(To - 4 * First + 2);
  if (Count > EntryCount)
    First += Count - std::exchange(Count, EntryCount);
  sendRecords(Calls.Entries, sizeof(Calls.Entries), sizeof(Entry), First,
              First + Count);

  // A file's block is recognised only at the start of what is sent.
  bool MayJoin = There.Files.Common.isEmpty();
  Range Run;
  auto Add = [&](uint64_t Start, uint64_t End) {
    End = std::min<uint64_t>(End, DataSize);
    if (Start >= End)
      return;
    if (!MayJoin || Start - Run.End >= LongestGap) {
      send(Calls.Data + Run.Start, Run.End - Run.Start);
      Run.Start = Start;
    }
    Run.End = End;
  };
  for (uint32_t Number = First; Number != First + Count; ++Number) {
    const Entry &Next = Calls.entry(Number);
    uint64_t Start = Next.Start % DataSize, Output = Start + Next.InputSize;
    if (!hasReached(From, posted(Number)))
      Add(Start, Output);
    if (hasReached(To, done(Number)))
      Add(Output, Start + Next.Size);
  }
  send(Calls.Data + Run.Start, Run.End - Run.Start);
}

bool FarAreas::push() {
  Positions Now = Positions::read(Positions::in(Leader));
  bool HasSettings = sendSettings();
  if (Now == Sent)
    return HasSettings;
  Positions Before = std::exchange(Sent, Now);
  sendRecords(Leader.order_ring, sizeof(Leader.order_ring), sizeof(uint64_t),
              Before.Order, Now.Order);
  sendRecords(Leader.heap_ring, sizeof(Leader.heap_ring), sizeof(uint32_t),
              Before.Heap, Now.Heap);
  if ((Before.Calls ^ Now.Calls) & ~Away)
    sendCalls(Before.Calls & ~Away, Now.Calls & ~Away);
  There.Line.tell(Publish, LeadersId, Now);
  std::atomic_ref(partyOf(Leader).Told) = Now.Calls;
  return true;
}

} // namespace mvx::monitor
