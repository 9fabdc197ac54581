//===- Regions.cpp - Adding and removing shared mappings ------------------===//

#include "runtime/monitor/local/shared/SharedMemory.h"
#include "runtime/syscalls/Outputs.h"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace mvx::monitor {

using syscalls::isError;

int64_t require(const Variant &V, int64_t Result) {
  if (isError(Result) && V.isPresent())
    fail("cannot keep a shared mapping in " + V.name() + ": " +
         std::strerror(-Result));
  return Result;
}

bool fixSize(const Descriptor &File, uint64_t Size) {
  return ftruncate(File.get(), Size) == 0 &&
         fcntl(File.get(), F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK) == 0;
}

SharedMemory::SharedMemory(Variants &Members) : Regions(Members.size()) {
  constexpr uint64_t CodeSize = 16 * PageSize, CallSize = 32;
  for (Variant &V : Members) {
    traceMemoryCalls(V);
    uint64_t Site = require(V, V.mapPrivate(CodeSize, PROT_READ | PROT_EXEC));
    if (V.isPresent())
      V.Process.plantCall(Site);
    CallSites.push_back(Site);
    Wires.emplace_back(Range{Site + CallSize, Site + CodeSize});
    V.Process.storeNumber(V.Home->Block + offsetof(mvx_process, ordering), 1,
                          sizeof(uint32_t));
  }
  All.insert(this);
}

SharedMemory::SharedMemory(const SharedMemory &Parent, Variants &Members)
    : MayStore(Parent.MayStore), Regions(Parent.Regions),
      CallSites(Parent.CallSites), Wires(Parent.Wires) {
  std::map<const Mirror *, std::vector<Region *>> Users;
  for (auto [Next, Offsets] : find(0, Everything)) {
    Next->Open.clear();
    if (!Next->SkipsChildren) {
      Users[Next->Copies.get()].push_back(Next);
      continue;
    }
    for (Variant &V : Members)
      V.Process.inject("munmap", {Next->Starts[V.Index], Next->Size});
    Members.front().Process.inject("munmap", {Next->Alias, Next->Size});
    Regions.remove(Members, *Next);
  }
  for (const auto &[Old, Theirs] : Users)
    house(Members, Theirs);
  All.insert(this);
}

SharedMemory::~SharedMemory() { All.erase(this); }

void SharedMemory::dropFollowers() {
  tellAll();
  for (auto [Next, Offsets] : find(0, Everything)) {
    Next->Starts.resize(1);
    Next->Copies->dropFollowers();
    for (auto &[Offset, Page] : Next->Open)
      Page.Reach &= 1;
  }
  Regions.dropFollowers();
  Doubt.reset();
  Suspects.clear();
}

bool SharedMemory::isInUse(FileIdentity Object) {
  return std::ranges::any_of(All, [&](const SharedMemory *Next) {
    return !Next->Regions.regionsOf(Object).empty();
  });
}

size_t SharedMemory::countAttachments(FileIdentity Segment) {
  std::set<const SharedObject *> Attached;
  for (const SharedMemory *Process : All)
    for (const Region *Next : Process->Regions.regionsOf(Segment))
      Attached.insert(Next->Object.get());
  return Attached.size();
}

/// Returns V's descriptor for it.
static int64_t addCopy(Mirror &Copies, Variant &V) {
  uint64_t Size = Copies.Span.End - Copies.Span.Start;
  int64_t Fd = -1;
  Descriptor File;
  if (!V.Far) {
    Fd = require(V, V.Process.makeMemoryFile(V.stage("mvx-shared"), false));
    File = V.Process.borrow(Fd);
  }
  // A variant that has been killed gets anonymous memory, for form's sake.
  if ((!V.Far && V.isPresent() && !fixSize(File, Size)) ||
      !Copies.Copies.emplace_back(
          OwnMapping::share(File.get(), 0, Size, PROT_READ | PROT_WRITE)))
    failWithErrno("cannot make a copy of " + Copies.Name);
  if (!V.Far)
    return Fd;
  Copies.Far[V.Index] =
      std::make_unique<FarPages>(*V.Far, Copies.Copies.back().at(0), Size);
  Copies.Far[V.Index]->offer();
  return V.takeOffer();
}

/// Gives each variant one new copy for all these regions of an object.
void SharedMemory::house(Variants &Members,
                         const std::vector<Region *> &Users) {
  auto Copies = std::make_shared<Mirror>();
  Copies->Name = Users.front()->Name;
  Copies->Span = Users.front()->offsets();
  for (Region *Next : Users) {
    Copies->Span = {std::min(Copies->Span.Start, Next->offsets().Start),
                    std::max(Copies->Span.End, Next->offsets().End)};
    if (!std::ranges::count(Copies->Objects, Next->Object))
      Copies->Objects.push_back(Next->Object);
    Next->Copies = Copies;
  }

  for (Variant &V : Members) {
    Copies->PointerSize = syscalls::wordSize(V.Process.abi());
    int64_t Fd = require(V, addCopy(*Copies, V));
    for (const Region *Next : Users) {
      uint64_t Offset = Next->Offset - Copies->Span.Start;
      require(V, V.Process.map({Next->Starts[V.Index], Next->Size, PROT_NONE,
                                MAP_SHARED | MAP_FIXED, uint64_t(Fd),
                                Offset / V.Process.arch().MapUnit}));
    }
    V.Process.inject("close", {uint64_t(Fd)});
  }
}

void SharedMemory::add(Variants &Members, Region Added) {
  MayStore |= Added.Object->IsWritable;
  std::vector<Region *> Users = Regions.regionsOf(Added.Identity);
  std::set<std::shared_ptr<Mirror>> Joined;
  for (const Region *Next : Users)
    if (overlap(Next->offsets(), Added.offsets()))
      Joined.insert(Next->Copies);
  std::erase_if(Users,
                [&](Region *Next) { return !Joined.contains(Next->Copies); });
  for (const auto &Old : Joined) {
    close(Members, Old.get());
    // What another thread has stored meanwhile waits for the next meeting.
    Old->drop(Everything, true);
  }
  Users.push_back(&Regions.add(Members, std::move(Added)));
  house(Members, Users);
  for (const auto &Old : Joined)
    Users.back()->Copies->absorb(*Old);
  Active.insert(Users.back()->Copies);
  forgetEmpty();
  updateHeld();
}

void SharedMemory::split(Variants &Members, Region &Whole, uint64_t Offset) {
  uint64_t Size = Offset - Whole.Offset;
  Region Rest = Whole;
  for (uint64_t &Start : Rest.Starts)
    Start += Size;
  Rest.Alias += Size;
  Rest.Offset += Size;
  Rest.Size -= Size;
  Regions.add(Members, std::move(Rest));
  Regions.shrink(Members, Whole, Size);
}

std::vector<Region *> SharedMemory::isolate(Variants &Members,
                                            Range Addresses) {
  for (auto [Whole, Offsets] : find(0, Addresses)) {
    close(Members, Whole->Copies.get());
    Whole->Copies->drop(Everything, true);
    if (Offsets.End != Whole->offsets().End)
      split(Members, *Whole, Offsets.End);
    if (Offsets.Start != Whole->Offset)
      split(Members, *Whole, Offsets.Start);
  }
  forgetEmpty();
  std::vector<Region *> Isolated;
  for (const Piece &Next : find(0, Addresses))
    Isolated.push_back(Next.Whole);
  return Isolated;
}

void SharedMemory::remove(Variants &Members, Range Addresses) {
  for (Region *Next : isolate(Members, Addresses)) {
    Region Gone = *Next;
    Regions.remove(Members, *Next);
    std::vector<Region *> Others = Regions.regionsOf(Gone.Identity);
    std::erase_if(Others,
                  [&](Region *Other) { return Other->Copies != Gone.Copies; });
    if (std::ranges::none_of(Others, [&](const Region *Other) {
          return overlap(Other->offsets(), Gone.offsets());
        }))
      Gone.Copies->drop(Gone.offsets(), false);
    if (!Gone.Copies->pageCount() &&
        !std::ranges::count(Others, Gone.Object, &Region::Object))
      std::erase(Gone.Copies->Objects, Gone.Object);
    // The leader lets go last, since a segment remembers who did.
    Gone.Object.reset();
    Members.front().Process.inject("munmap", {Gone.Alias, Gone.Size});
  }
  forgetEmpty();
  updateHeld();
}

std::vector<Range> SharedMemory::segmentOf(const Region &First) const {
  std::vector<Range> Found;
  for (const Region *Next : Regions.regionsOf(First.Identity))
    if (Next->Object == First.Object)
      Found.push_back({Next->Starts[0], Next->Starts[0] + Next->Size});
  return Found;
}

} // namespace mvx::monitor
