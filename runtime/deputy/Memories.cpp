//===- Memories.cpp - Memory that a deputy shares with variants -----------===//

#include "runtime/deputy/Memories.h"

#include <atomic>
#include <unistd.h>

namespace mvx::deputy {

using namespace link;

Memories::Memories(Channel &Monitor, const Hatch &Door, CommonFiles &Common)
    : Monitor(Monitor) {
  Monitor.on(MakeMemory, std::bind_front(&Memories::make, this));
  Monitor.on(OfferMemory, [this, &Door](MemoryId Id, uint32_t IsWritable) {
    const Descriptor &File = find(Id).File;
    if (!(IsWritable ? Door.offer(File) : Door.offer(reopenToRead(File))))
      failWithErrno("cannot give memory to a variant");
  });
  Monitor.on(DropMemory, [this](MemoryId Id) {
    All.erase(Id);
    Reported.erase(Id);
  });
  Monitor.on(Store, [this, &Common](MemoryId Id, uint64_t Offset,
                                    const Runs &Pieces, Bytes Literals) {
    std::string Whole = Common.join(Pieces, Literals);
    Whole.copy(at(Id, Offset, Whole.size()), Whole.size());
  });
  Monitor.on(Erase, [this](MemoryId Id, Range Pages) {
    uint64_t Size = Pages.End - Pages.Start;
    madvise(at(Id, Pages.Start, Size), Size, MADV_REMOVE);
  });
  Monitor.on(Merge, std::bind_front(&Memories::merge, this));
  Monitor.on(Fetch, std::bind_front(&Memories::fetch, this));
  handleAreas();
}

void Memories::handleAreas() {
  Monitor.on(Pair, [this](MemoryId Leaders, MemoryId Own) {
    auto &Leader = area<mvx_leader_area>(Leaders);
    std::memset(&Leader, 0, offsetof(mvx_leader_area, order_ring));
    agent::partyOf(Leader).Apart = agent::Distance::FarLeader;
    area<mvx_follower_area>(Own) = {};
    Reported[Own] = {};
  });
  Monitor.on(Publish, [this](MemoryId Id, Positions Reached) {
    Reached.write(Positions::in(area<mvx_leader_area>(Id)));
    IsBusy = true;
  });
  Monitor.on(Announce, [this](MemoryId Id, uint32_t Progress) {
    announce(follower(Id), Progress);
    Reported[Id].Reached.Calls = follower(Id).Told = Progress;
  });
  Monitor.on(StepTurns, [this](MemoryId State, MemoryId Seat, TurnStep Step) {
    Step.make(follower(State).Turns, follower(Seat).Place);
  });
}

void Memories::make(MemoryId Id, uint64_t Size, Digest Name) {
  Descriptor File = makeEmptyMemoryFile(Name ? Name.text() : "mvx-shared");
  OwnMapping Contents = OwnMapping::share(
      File.get(), 0, std::max(Size, PageSize), PROT_READ | PROT_WRITE);
  if (!File || ftruncate(File.get(), Size) != 0 || !Contents)
    failWithErrno("cannot make memory for a variant");
  All.insert_or_assign(Id, Memory{std::move(File), std::move(Contents)});
}

Memories::Memory &Memories::find(MemoryId Id) {
  auto Found = All.find(Id);
  if (Found == All.end())
    fail("the monitor has named memory that it has not made");
  return Found->second;
}

char *Memories::at(MemoryId Id, uint64_t Offset, uint64_t Size) {
  const OwnMapping &Contents = find(Id).Contents;
  if (Offset > Contents.size() || Size > Contents.size() - Offset)
    fail("the monitor has named a place beyond some memory's end");
  return Contents.at(Offset);
}

void Memories::merge(MemoryId Id, const std::vector<Change> &Changes) {
  for (auto [Offset, Mask, Old, New] : Changes) {
    std::atomic_ref Word(*reinterpret_cast<uint64_t *>(at(Id, Offset & -8, 8)));
    for (uint64_t Seen = Word, Bits = 0; Bits = Mask & ~wholeBytes(Seen ^ Old),
                  !Word.compare_exchange_weak(Seen,
                                              (Seen & ~Bits) | (New & Bits));)
      continue;
  }
}

Strings Memories::fetch(MemoryId Id, const std::vector<PageSum> &Known) {
  Strings Pages;
  for (auto [Offset, Checksum] : Known) {
    std::string Now(at(Id, Offset, PageSize), PageSize);
    Pages.push_back(checksum(Now, 0) == Checksum ? "" : std::move(Now));
  }
  return Pages;
}

void Memories::report() {
  for (auto &[Id, Before] : Reported)
    if (Standing Now = Standing::of(area<mvx_follower_area>(Id));
        Now != Before) {
      Monitor.send(Advanced, Id, Before = Now);
      follower(Id).Told = Now.Reached.Calls;
      IsBusy = true;
    }
}

} // namespace mvx::deputy
