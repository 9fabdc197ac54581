//===- EventKeys.cpp - epoll's data, when the monitor handles the call ----===//

#include "runtime/monitor/local/fast/EventKeys.h"
#include "runtime/agent/Events.h"
#include "runtime/agent/Protocol.h"
#include "runtime/monitor/local/fast/VariantMemory.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Shape.h"

#include <sys/mman.h>

namespace mvx::monitor {

using namespace agent;
using namespace syscalls;

/// The argument that points to epoll events which flow this way, or -1.
static int findEvents(const Call &Made, Direction Flow) {
  for (unsigned I = 0; I != MaxArguments; ++I) {
    const Argument &Arg = Made.Entry->Args[I];
    if (Arg.What != Kind::Buffer || Arg.Flow != Flow || !Made.Args[I])
      continue;
    if (auto Cookie = Shape::get(Arg.Fields, Made.CallAbi).cookie();
        Cookie && Cookie->Code == 'k')
      return I;
  }
  return -1;
}

bool EventKeys::makeTables() {
  if (Leader.Home->EventTable || findEvents(Leader.Made, Direction::In) < 0)
    return false;
  bool IsSmall = std::ranges::any_of(
      Members, [](const Variant &V) { return wordSize(V.Process.abi()) == 4; });
  for (Variant &V : Members) {
    int64_t Start = V.mapPrivate(uint64_t(bucketCount(IsSmall)) * BucketSize,
                                 PROT_READ | PROT_WRITE);
    if (isError(Start) && V.isPresent())
      fail("cannot map memory for epoll's data in " + V.name());
    V.Home->EventTable = Start | (IsSmall ? SmallTable : 0);
    V.Process.storeNumber(V.Home->Block + ProcessStateOffset +
                              offsetof(ProcessState, EventTable),
                          V.Home->EventTable, sizeof(uint64_t));
    V.Process.finish(0);
    V.Process.rewind();
  }
  return true;
}

std::optional<unsigned> EventKeys::prepare(Remote Spare) {
  int Index = findEvents(Leader.Made, Direction::In);
  Key = 0;
  if (Index < 0)
    return std::nullopt;
  std::string Event =
      Leader.Process.fetch(Leader.Made.pointer(Index), EventSize);
  if (Event.size() != EventSize)
    return std::nullopt;
  uint64_t Ours = loadUnsigned(Event, EventDataOffset, sizeof(uint64_t));
  VariantMemory Leaders(Leader.Process);
  EventTable Table(Leaders, Leader.Home->EventTable);
  Key = Table.choose(Leader.Made.Args[0], Leader.Made.Args[2], Ours, true);
  if (!Key)
    fail("the program has registered more pairs of descriptors with epoll "
         "than the monitor has room for");

  bool NeedsKey = Table.isKey(Ours);
  for (Variant &V : Members) {
    VariantMemory Own(V.Process);
    uint64_t Data = Own.load(V.Made.Args[Index] + Own.eventDataOffset(), 8);
    EventTable(Own, V.Home->EventTable).set(Key, Data);
    NeedsKey |= Data != Ours;
  }
  if (!NeedsKey)
    return std::nullopt;
  Leader.Process.write(Spare, Event.substr(0, EventDataOffset) += bytesOf(Key));
  return Index;
}

void EventKeys::confirm(int64_t Result) {
  VariantMemory Leaders(Leader.Process);
  if (uint64_t Chosen = std::exchange(Key, 0); Chosen && Result == 0)
    EventTable(Leaders, Leader.Home->EventTable).confirm(Chosen);
}

void translateEvents(Variant &V, int64_t Count) {
  VariantMemory Own(V.Process);
  if (int Index = findEvents(V.Made, Direction::Out); Index >= 0)
    EventTable(Own, V.Home->EventTable).translate(V.Made.Args[Index], Count);
}

} // namespace mvx::monitor
