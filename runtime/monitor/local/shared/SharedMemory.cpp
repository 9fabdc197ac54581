//===- SharedMemory.cpp - Opening, landing and closing shared pages -------===//

#include "runtime/monitor/local/shared/SharedMemory.h"

#include <algorithm>
#include <bit>
#include <sys/mman.h>

namespace mvx::monitor {

/// Opening a page again costs about as much as comparing this many.
constexpr size_t ComparisonsPerFault = 16;
/// Each meeting compares every open page. These many are soon done.
constexpr size_t FewPages = 256;
/// After these many without a store, the fast path is worth more. A busy
/// server cannot wait that long.
constexpr unsigned MaxIdleMeetings = 8;

bool SharedMemory::hasStores(unsigned Variant) const {
  return std::ranges::any_of(
      Active, [&](const auto &Copies) { return Copies->hasStores(Variant); });
}

bool SharedMemory::load(const Piece &Wanted) {
  IdleMeetings = 0;
  for (uint64_t Page = pageOf(Wanted.Offsets.Start); Page < Wanted.Offsets.End;
       Page += PageSize) {
    if (!Wanted.Whole->Copies->load(Page))
      return false;
    Wanted.Whole->Copies->IsOpen = true;
    Active.insert(Wanted.Whole->Copies);
  }
  return true;
}

/// The pages to open for a fault on one of them.
Range SharedMemory::chooseBlock(unsigned Variant, const Region &Whole,
                                uint64_t Page) const {
  constexpr uint64_t MostPages = 4096;
  auto SizeAfter = [&](uint64_t Neighbour) -> uint64_t {
    auto Found = Whole.Open.find(Neighbour);
    if (Found == Whole.Open.end() || !(Found->second.Reach & 1U << Variant))
      return 0;
    return PageSize * std::min<uint64_t>(2 * Found->second.Block, MostPages);
  };
  Range Bounds = Whole.offsets();
  if (uint64_t Size = SizeAfter(Page - PageSize))
    return {Page, std::min(Bounds.End, Page + Size)};
  if (uint64_t Size = SizeAfter(Page + PageSize))
    return {Page - std::min(Page - Bounds.Start, Size - PageSize),
            Page + PageSize};

  // Scattered faults cut the mapping into pieces, of which the kernel allows
  // only so many.
  constexpr uint64_t FaultsPerDoubling = 2048, MostPieces = 8192;
  uint64_t Size =
      std::min(PageSize << std::min<uint64_t>(Faults / FaultsPerDoubling, 12),
               std::bit_ceil(std::max(PageSize, Whole.Size / MostPieces)));
  return {std::max(Bounds.Start, Page & -Size),
          std::min(Bounds.End, (Page & -Size) + Size)};
}

SharedMemory::Opening SharedMemory::open(Variant &V, const Piece &Wanted,
                                         bool IsFault) {
  Region &Whole = *Wanted.Whole;
  Mirror &Copies = *Whole.Copies;
  Range Pages{pageOf(Wanted.Offsets.Start), roundToPages(Wanted.Offsets.End)};
  uint64_t First = Pages.Start;
  uint32_t Bit = 1U << V.Index;
  if (IsFault) {
    if (auto Found = Whole.Open.find(First);
        Found != Whole.Open.end() && (Found->second.Reach & Bit))
      return WasOpen;
    Pages = chooseBlock(V.Index, Whole, First);
  }

  // A flag in a new page must not be newer than the data in an old one.
  size_t Count = 0;
  for (auto Next = Active.begin(); Next != Active.end() && Count <= FewPages;)
    Count += (*Next++)->pageCount();
  bool MayBeAhead = Count && Count <= FewPages && !Copies.has(First);

  IdleMeetings = 0;
  bool IsNew = false;
  uint64_t End = Pages.Start;
  for (; End != Pages.End && Copies.load(End); End += PageSize) {
    Region::OpenPage &Next = Whole.Open[End];
    if (Next.Reach & Bit)
      continue;
    IsNew = true;
    Next = {Next.Reach | Bit, uint32_t((Pages.End - Pages.Start) / PageSize)};
  }
  if (IsNew) {
    ++Generation;
    ++Faults;
    Copies.IsOpen = true;
    InUse.insert(&Whole);
    Active.insert(Whole.Copies);
    Piece Reached{&Whole, {Pages.Start, End}};
    if (Updates Found = MayBeAhead ? fetch() : Updates(); !Found.empty())
      Untold.push_back({{&Whole, {First, First + PageSize}},
                        (1U << Whole.Starts.size()) - 1,
                        std::move(Found)});
    tell(V.Index, Reached);
    if (Whole.Access & PROT_WRITE)
      wiresOf(V).set(V);
    require(V, V.Process.inject("mprotect",
                                {Reached.address(V.Index), Reached.size(),
                                 uint64_t(Whole.Access)}));
  }
  return End <= First ? BeyondEnd : IsNew ? Opened : WasOpen;
}

bool SharedMemory::faultsAgain(const Variant &V) {
  auto Last = Retried.extract(V.Process.pid());
  if (Last && Last.mapped() == Generation)
    return true;
  Retried[V.Process.pid()] = Generation;
  return false;
}

void SharedMemory::closeFor(Variant &V, Region &Whole) {
  uint32_t Bit = 1U << V.Index, Reach = 0;
  for (auto &[Page, Next] : Whole.Open)
    Reach |= std::exchange(Next.Reach, Next.Reach & ~Bit);
  if (!(Reach & Bit))
    return;
  ++Generation;
  uint64_t First = Whole.Open.begin()->first;
  uint64_t Size = Whole.Open.rbegin()->first + PageSize - First;
  require(V, V.Process.inject("mprotect", {Whole.addressOf(V.Index, First),
                                           Size, PROT_NONE}));
}

void SharedMemory::closeWritable(Variant &V) {
  for (Region *Next : InUse)
    if (Next->Access & PROT_WRITE)
      closeFor(V, *Next);
}

void SharedMemory::close(Variants &Members, Mirror *Only) {
  tellAll();
  Retried.clear();
  std::erase_if(InUse, [&](Region *Next) {
    if (Only && Next->Copies.get() != Only)
      return false;
    for (Variant &V : Members)
      closeFor(V, *Next);
    Next->Open.clear();
    return true;
  });
  for (const auto &Copies : Active)
    if (!Only || Copies.get() == Only)
      Copies->IsOpen = false;
  if (!Only) {
    Faults = Comparisons = IdleMeetings = 0;
    IsCutShort = false;
  }
}

void SharedMemory::forgetEmpty() {
  std::erase_if(Active, [](const std::shared_ptr<Mirror> &Copies) {
    if (!Copies->pageCount())
      Copies->Volatile.reset();
    return !Copies->pageCount();
  });
}

Mirror::AddressTest SharedMemory::addressTest(Variants &Members) {
  // The end of an array counts too.
  return [&](unsigned Index, uint64_t Value) {
    const Tracee &Process = Members[Index].Process;
    return !find(Index, {Value - 1, Value + 1}).empty() ||
           !Process.fetch({Value}, 1).empty() ||
           !Process.fetch({Value - 1}, 1).empty();
  };
}

std::optional<Dispute> SharedMemory::findDispute(Variants &Members,
                                                 bool OnlyAddresses) {
  tellAll();
  for (const auto &Copies : Active)
    if (auto Where = Copies->findDifference(addressTest(Members), Everything,
                                            OnlyAddresses))
      return Dispute{Copies->Name, *Where};
  return std::nullopt;
}

std::optional<Dispute>
SharedMemory::findDispute(Variants &Members, const std::vector<Piece> &Pieces) {
  tellAll();
  for (auto [Whole, Offsets] : Pieces)
    if (auto Where =
            Whole->Copies->findDifference(addressTest(Members), Offsets))
      return Dispute{Whole->Name, *Where};
  return std::nullopt;
}

uint64_t SharedMemory::translate(unsigned Variant, uint64_t Value) {
  std::vector<Piece> Found = find(0, {Value, Value + 1});
  return Found.empty() ? 0 : Found[0].address(Variant);
}

bool SharedMemory::areAlike(Variants &Members) {
  tellAll();
  uint64_t Leaders = 0;
  auto IsCounterpart = [&](unsigned Variant, uint64_t Value) {
    if (Variant == 0)
      Leaders = Value;
    uint64_t Expected = translate(Variant, Leaders);
    return Expected ? Value == Expected : addressTest(Members)(Variant, Value);
  };
  return std::ranges::none_of(Active, [&](const auto &Copies) {
    return Copies->findDifference(IsCounterpart, Everything).has_value();
  });
}

void SharedMemory::land(Variants &Members, bool IsFinal) {
  tellAll();
  Mirror::Landing How{addressTest(Members), IsFinal};
  How.Translate = [&](unsigned Variant, uint64_t Value) {
    return translate(Variant, Value);
  };
  for (bool HasRun : {true, false})
    for (const auto &Copies : Active)
      if (Copies->Volatile.has_value() == HasRun)
        Copies->land(How);
  How.finish();
  IdleMeetings = How.Changed ? 0 : IdleMeetings + 1;
  Comparisons += How.Unchanged;
  forgetEmpty();
}

/// Reads until nothing changes, so that the result is of one moment.
SharedMemory::Updates SharedMemory::fetch() {
  constexpr unsigned MaxRounds = 4;
  Updates Found;
  for (unsigned Round = 0; Round != MaxRounds; ++Round) {
    size_t Before = Found.size();
    for (const auto &Copies : Active)
      if (auto Next = Copies->fetch(IsCutShort); !Next.empty())
        Found.emplace_back(Copies, std::move(Next));
    if (Found.size() == Before)
      break;
  }
  return Found;
}

/// Gives a variant the news up to the last that came with the pages Reached.
void SharedMemory::tell(unsigned Variant, const Piece &Reached) {
  auto End = std::find_if(Untold.rbegin(), Untold.rend(), [&](News &Next) {
               return Next.Occasion.Whole == Reached.Whole &&
                      overlap(Next.Occasion.Offsets, Reached.Offsets);
             }).base();
  for (News &Next : std::span(Untold.begin(), End))
    if (std::exchange(Next.Uninformed, Next.Uninformed & ~(1U << Variant)) &
        1U << Variant)
      for (const auto &[Copies, Words] : Next.Contents)
        Copies->apply(Variant, Words);
  std::erase_if(Untold, [](const News &Next) { return !Next.Uninformed; });
}

void SharedMemory::tellAll() {
  while (!Untold.empty())
    tell(std::countr_zero(Untold.back().Uninformed),
         Piece(Untold.back().Occasion));
}

void SharedMemory::refresh() {
  tellAll();
  for (const auto &[Copies, Words] : fetch())
    for (unsigned V = 0; V != Copies->Copies.size(); ++V)
      Copies->apply(V, Words);
}

bool SharedMemory::isIdle(bool IsServing) const {
  size_t Pages = 0;
  for (const auto &Copies : Active)
    Pages += Copies->pageCount();
  // Closing once keeping has cost as much is never far from the best.
  size_t Budget = ComparisonsPerFault * Faults;
  return Pages &&
         (Pages > Budget + FewPages || Comparisons > Budget + FewPages ||
          IdleMeetings > (IsServing ? 0 : MaxIdleMeetings) || IsCutShort);
}

void SharedMemory::pin(const Variant &V, bool On) {
  if (On)
    Pins.insert(&V);
  else
    Pins.erase(&V);
}

void SharedMemory::updateHeld() {
  for (const auto &Copies : Active)
    Copies->Held.clear();
  for (const auto &[Thread, Addresses] : Operands)
    for (const Piece &Next : find(0, Addresses))
      Next.Whole->Copies->Held.push_back(Next.Offsets);
}

bool SharedMemory::isHeld(const Piece &Operand) {
  return std::ranges::any_of(Operand.Whole->Copies->Held, [&](Range Next) {
    return overlap(Next, Operand.Offsets);
  });
}

void SharedMemory::begin(const Variant &Leader, const Piece &Operand) {
  load(Operand);
  refresh();
  Operands[&Leader] = {Operand.address(0), Operand.address(0) + Operand.size()};
  updateHeld();
}

std::optional<Dispute> SharedMemory::release(Variants &Members,
                                             const Piece &Operand) {
  Operands.erase(&Members.front());
  Operand.Whole->Copies->Held.clear();
  updateHeld();
  return findDispute(Members, {Operand});
}

bool SharedMemory::commit(Variants &Members, const Piece &Operand) {
  return !load(Operand) ||
         Operand.Whole->Copies->commit(Operand.Offsets, addressTest(Members));
}

} // namespace mvx::monitor
