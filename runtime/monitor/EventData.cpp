//===- EventData.cpp - epoll's data, when the monitor handles the call ----===//
//
// It keeps the same tables as the agent does: see runtime/agent/Events.h.
//
//===----------------------------------------------------------------------===//

#include "runtime/agent/Events.h"
#include "runtime/monitor/Session.h"
#include "runtime/monitor/Slot.h"
#include "runtime/monitor/VariantMemory.h"
#include "runtime/syscalls/Layout.h"
#include "runtime/syscalls/Outputs.h"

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
    if (auto Cookie = Layout::get(Arg.Layout, Made.CallAbi).cookie();
        Cookie && Cookie->Code == 'k')
      return I;
  }
  return -1;
}

/// All are at a call. If it needs the tables and they are missing, this makes
/// them and returns true; the variants then make the call again.
bool Group::makeEventTables() {
  if (Leader.Home->EventTable || findEvents(Leader.Made, Direction::In) < 0)
    return false;
  for (Variant &V : Members) {
    int64_t Start = V.mapPrivate(
        uint64_t(bucketCount(wordSize(V.Process.abi()))) * BucketSize,
        PROT_READ | PROT_WRITE);
    if (isError(Start) && V.Process.isStillStopped())
      fail("cannot map memory for epoll's data in " + V.name());
    V.Home->EventTable = Start;
    V.Process.storeNumber(V.Home->Block + ProcessStateOffset +
                              offsetof(ProcessState, EventTable),
                          Start, sizeof(uint64_t));
    V.Process.finish(0);
    V.Process.rewind();
  }
  setOut();
  return true;
}

/// Before epoll_ctl: gives the kernel a key, unless all have the same data.
void Group::registerEvent() {
  int Index = findEvents(Leader.Made, Direction::In);
  EventKey = 0;
  if (Index < 0)
    return;
  std::string Event =
      Leader.Process.fetch(Leader.Made.pointer(Index), EventSize);
  if (Event.size() != EventSize)
    return;
  uint64_t Ours = loadUnsigned(Event, EventDataOffset, sizeof(uint64_t));
  VariantMemory Leaders(Leader.Process);
  EventTable Table(Leaders, Leader.Home->EventTable);
  EventKey = Table.choose(Leader.Made.Args[0], Leader.Made.Args[2], Ours, true);
  if (!EventKey)
    fail("the program has registered more pairs of descriptors with epoll "
         "than the monitor has room for");

  bool NeedsKey = Table.isKey(Ours);
  for (Variant &V : Members) {
    VariantMemory Own(V.Process);
    uint64_t Data = Own.load(V.Made.Args[Index] + EventDataOffset, 8);
    EventTable(Own, V.Home->EventTable).set(EventKey, Data);
    NeedsKey |= Data != Ours;
  }
  if (!NeedsKey)
    return;
  Leader.Process.write(Memory->spare(0),
                       Event.substr(0, EventDataOffset) += bytesOf(EventKey));
  changeArgument(Index, Memory->spare(0).Value);
}

void Group::confirmEvent() {
  VariantMemory Leaders(Leader.Process);
  if (uint64_t Key = std::exchange(EventKey, 0); Key && Result == 0)
    EventTable(Leaders, Leader.Home->EventTable).confirm(Key);
}

void Group::translateEvents(Variant &V, int64_t Count) {
  VariantMemory Own(V.Process);
  if (int Index = findEvents(V.Made, Direction::Out); Index >= 0)
    EventTable(Own, V.Home->EventTable).translate(V.Made.Args[Index], Count);
}

} // namespace mvx::monitor
