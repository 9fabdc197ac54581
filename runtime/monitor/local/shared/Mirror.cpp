//===- Mirror.cpp - The variants' copies of an object ---------------------===//

#include "runtime/monitor/local/shared/Mirror.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <ranges>
#include <sys/mman.h>

namespace mvx::monitor {

/// All bits of each half in which Bits has one.
static uint64_t wholeHalves(uint64_t Bits) {
  constexpr uint64_t Low = UINT32_MAX;
  return (Bits & Low ? Low : 0) | (Bits & ~Low ? ~Low : 0);
}

/// The bits of the word at Offset that lie in Bytes.
static uint64_t bitsWithin(uint64_t Offset, Range Bytes) {
  uint64_t Start = std::max(Offset, Bytes.Start);
  uint64_t End = std::min(Offset + 8, Bytes.End);
  if (Start >= End)
    return 0;
  return UINT64_MAX >> 8 * (8 - (End - Start)) << 8 * (Start - Offset);
}

static std::atomic_ref<uint64_t> wordAt(char *Address) {
  return std::atomic_ref(*reinterpret_cast<uint64_t *>(Address));
}

const SharedObject *Mirror::objectAt(uint64_t Offset) const {
  const SharedObject *Found = nullptr;
  for (const auto &Object : Objects)
    if (Object->contains(Offset) && (!Found || Object->IsWritable))
      Found = Object.get();
  return Found;
}

void Mirror::Snapshot::assign(const Words &Now) {
  if (Own)
    *Own = Now;
  else if (Now != Zeros)
    Own = std::make_unique<Words>(Now);
}

void Mirror::Snapshot::merge(uint64_t Offset, uint64_t Mask, uint64_t Value) {
  if (!Own)
    Own = std::make_unique<Words>();
  uint64_t &Word = (*Own)[Offset % PageSize / WordSize];
  Word = (Word & ~Mask) | (Value & Mask);
}

uint64_t Mirror::heldBits(uint64_t Offset) const {
  uint64_t Bits = 0;
  for (Range Operand : Held)
    Bits |= bitsWithin(Offset, Operand);
  return Bits;
}

void Mirror::fill(unsigned Variant, uint64_t Page, const void *Bytes) {
  std::memcpy(Copies[Variant].at(Page - Span.Start), Bytes, PageSize);
  if (Far[Variant])
    Far[Variant]->noteFilled(Page - Span.Start);
}

bool Mirror::load(uint64_t Page) {
  if (has(Page))
    return true;
  const SharedObject *Object = objectAt(Page);
  if (!Object)
    return false;
  Snapshots Taken(Object->Layers.size());
  for (unsigned Layer = 0; Layer != Taken.size(); ++Layer) {
    Words Now;
    if (!Object->read(Layer, Page, Now))
      return false;
    Taken[Layer].assign(Now);
    for (unsigned V = Layer; V < Copies.size(); V += Taken.size())
      fill(V, Page, Now.data());
  }
  Pages.emplace(Page, std::move(Taken));
  return true;
}

void Mirror::dropFollowers() {
  Far = {};
  while (Copies.size() > 1)
    Copies.pop_back();
  for (auto &[Page, Layers] : Pages)
    Layers.resize(1);
  for (const auto &Object : Objects)
    while (Object->Layers.size() > 1)
      Object->Layers.pop_back();
}

void Mirror::absorb(Mirror &Other) {
  for (const auto &[Page, Before] : Other.Pages)
    for (unsigned V = 0; V != Copies.size(); ++V)
      fill(V, Page, Other.copyAt(V, Page));
  Pages.merge(Other.Pages);
}

bool Mirror::isClean(unsigned Variant, uint64_t Page,
                     const Snapshots &Before) const {
  return std::memcmp(copyAt(Variant, Page),
                     Before[Variant % Before.size()].words().data(),
                     PageSize) == 0;
}

bool Mirror::isClean(uint64_t Page, const Snapshots &Before) const {
  for (unsigned V = 0; V != Copies.size(); ++V)
    if (!isClean(V, Page, Before))
      return false;
  return true;
}

/// Whether every follower's copy of the page holds these bytes.
bool Mirror::allHave(uint64_t Page, const void *Bytes) const {
  for (unsigned V = 1; V != Copies.size(); ++V)
    if (std::memcmp(copyAt(V, Page), Bytes, PageSize) != 0)
      return false;
  return true;
}

void Mirror::markStored(Range Offsets) {
  for (uint64_t At = Offsets.Start & -WordSize; At < Offsets.End;
       At += WordSize)
    if (auto Found = Pages.find(pageOf(At)); Found != Pages.end())
      for (unsigned Layer = 0; Layer != Found->second.size(); ++Layer)
        Found->second[Layer].merge(At, bitsWithin(At, Offsets),
                                   ~wordAt(copyAt(Layer, At)));
}

/// A volatile variable changes as a whole, or it would mix with another
/// process's value.
uint64_t Mirror::widen(uint64_t Offset, uint64_t Changed) const {
  uint64_t Whole = Volatile ? bitsWithin(Offset, *Volatile) : 0;
  return Changed & Whole ? Changed | Whole : Changed;
}

bool Mirror::hasStores(unsigned Variant) const {
  return std::ranges::any_of(Pages, [&](const auto &Next) {
    return !isClean(Variant, Next.first, Next.second);
  });
}

/// Frees the copies of pages that are forgotten. A single page of a small
/// object is likely to return.
void Mirror::release(Range Offsets) {
  uint64_t Size = Offsets.End - Offsets.Start;
  if (Size <= PageSize && (!Size || Span.End - Span.Start <= 1 << 20))
    return;
  uint64_t Start = Offsets.Start - Span.Start;
  for (unsigned V = 0; V != Copies.size(); ++V) {
    madvise(Copies[V].at(Start), Size, MADV_REMOVE);
    if (Far[V])
      Far[V]->erase({Start, Start + Size});
  }
}

void Mirror::drop(Range Offsets, bool OnlyClean) {
  Range Run;
  auto Next = Pages.lower_bound(Offsets.Start);
  while (Next != Pages.end() && Next->first < Offsets.End) {
    uint64_t Page = Next->first;
    if (OnlyClean && !isClean(Page, Next->second)) {
      ++Next;
      continue;
    }
    Next = Pages.erase(Next);
    if (Page != Run.End)
      release(std::exchange(Run, {Page, Page}));
    Run.End = Page + PageSize;
  }
  release(Run);
}

Mirror::Verdict Mirror::judge(uint64_t Offset, uint64_t Wanted,
                              const Snapshots &Before,
                              const AddressTest &IsAddress) const {
  size_t Count = Copies.size();
  Verdict Found;
  auto &[Now, Changed, Different] = Found;
  Values Stored;
  for (unsigned V = 0; V != Count; ++V) {
    Now[V] = wordAt(copyAt(V, Offset));
    Stored[V] = Now[V] ^ Before[V % Before.size()].at(Offset);
    Changed |= Stored[V];
    Different |= Now[V] ^ Now[0];
  }
  Changed = wholeBytes(Changed) & Wanted;
  Different = wholeBytes(Different) & Changed;

  // In an object with layers, each variant may store an address of its own.
  for (unsigned At = 0; Different && Before.size() > 1 && At != WordSize;
       At += PointerSize) {
    uint64_t Pointer = bitsWithin(0, {At, At + PointerSize});
    bool AllStored = Different & Pointer;
    for (unsigned V = 0; AllStored && V != Count; ++V)
      AllStored =
          (Stored[V] & Pointer) && IsAddress(V, (Now[V] & Pointer) >> 8 * At);
    if (AllStored)
      Different &= ~Pointer;
  }
  return Found;
}

/// Whether a word has an address in each variant that the others cannot use.
bool Mirror::areOwnAddresses(const Values &Now,
                             const AddressTest &IsAddress) const {
  for (unsigned At = 0; At != WordSize; At += PointerSize) {
    auto Of = [&](unsigned V) {
      return Now[V] >> 8 * At & bitsWithin(0, {0, PointerSize});
    };
    bool AreOwn = !IsAddress(Copies.size() - 1, Of(0));
    for (unsigned V = 0; AreOwn && V != Copies.size(); ++V)
      AreOwn = IsAddress(V, Of(V));
    if (AreOwn)
      return true;
  }
  return false;
}

std::optional<Mirror::Difference>
Mirror::findDifference(const AddressTest &IsAddress, Range Offsets,
                       bool OnlyAddresses) const {
  for (auto Next = Pages.lower_bound(pageOf(Offsets.Start));
       Next != Pages.end() && Next->first < Offsets.End; ++Next) {
    const auto &[Page, Before] = *Next;
    if (allHave(Page, copyAt(0, Page)) ||
        (Before.size() > 1 && (OnlyAddresses || isClean(Page, Before))))
      continue;
    uint64_t End = std::min(Page + PageSize, Offsets.End);
    for (uint64_t At = std::max(Page, Offsets.Start & -WordSize); At < End;
         At += WordSize) {
      auto [Now, Changed, Different] =
          judge(At, bitsWithin(At, Offsets) & ~heldBits(At), Before, IsAddress);
      if (Different && (!OnlyAddresses || areOwnAddresses(Now, IsAddress)))
        return Difference{At + std::countr_zero(Different) / 8,
                          {Now.begin(), Now.begin() + Copies.size()}};
    }
  }
  return std::nullopt;
}

/// Gives every variant the leader's word, with its own form of an address.
void Mirror::followLeader(uint64_t Offset, const Snapshots &Before,
                          const Landing &How, Verdict &Word) const {
  uint64_t Leaders = Word.Now[0];
  uint64_t Stored =
      wholeBytes(Leaders ^ Before[0].at(Offset)) & ~heldBits(Offset);
  if (std::exchange(Word.Different, 0)) {
    Word.Changed = Stored;
    Word.Now.fill(Leaders);
  }
  for (unsigned At = 0; At != WordSize; At += PointerSize) {
    uint64_t Pointer = bitsWithin(0, {At, At + PointerSize});
    for (unsigned V = 1; V < Before.size() && (Word.Changed & Pointer); ++V)
      if (uint64_t Own = How.Translate(V, (Leaders & Pointer) >> 8 * At)) {
        Word.Now[V] = (Word.Now[V] & ~Pointer) | Own << 8 * At;
        Word.Changed |= Pointer;
      }
  }
}

/// Lists what is to land in a page, in ascending order. Returns whether that is
/// all that any variant has stored there.
bool Mirror::collect(uint64_t Page, const Snapshots &Before, const Landing &How,
                     std::vector<Stores> &ByLayer) const {
  Words Leaders;
  std::memcpy(Leaders.data(), copyAt(0, Page), PageSize);
  if (Before.size() == 1 && Held.empty() && allHave(Page, Leaders.data())) {
    const Words &Old = Before[0].words();
    for (size_t I = 0; I != PageWords; ++I)
      if (Leaders[I] != Old[I])
        ByLayer[0].push_back(
            {Page + I * WordSize,
             widen(Page + I * WordSize, wholeBytes(Leaders[I] ^ Old[I])),
             Leaders[I], Old[I]});
    return true;
  }

  bool IsAll = Held.empty();
  for (uint64_t At = Page; At != Page + PageSize; At += WordSize) {
    Verdict Word = judge(At, ~heldBits(At), Before, How.IsAddress);
    if (How.IsFinal)
      followLeader(At, Before, How, Word);
    auto &[Now, Changed, Different] = Word;
    Changed = widen(At, Changed) & ~heldBits(At);
    if (Different) {
      // Two values of one variable may have a byte in common by chance.
      Changed &= ~widen(At, wholeHalves(Different));
      IsAll = false;
    }
    for (unsigned Layer = 0; Changed && Layer != Before.size(); ++Layer)
      ByLayer[Layer].push_back({At, Changed, Now[Layer], Before[Layer].at(At)});
  }
  return IsAll;
}

void Mirror::write(unsigned Layer,
                   std::span<const SharedObject::Store> Some) const {
  if (Some.empty())
    return;
  uint64_t Offset = Some.front().Offset, Word;
  const SharedObject &Object = *objectAt(Offset);
  // A store just before a truncation is lost anyway.
  if (!Object.IsWritable ||
      (!Object.write(Layer, Some) && Object.read(Layer, Offset, {&Word, 1})))
    fail("cannot store at offset " + std::to_string(Offset) + " of " + Name +
         ": is its file system full?");
}

void Mirror::write(const Store &One) const {
  const SharedObject::Store &Word = One;
  write(One.Layer, {&Word, 1});
}

void Mirror::Landing::finish() {
  for (const auto &[Target, Next] : std::exchange(Last, {}))
    Target->write(Next);
  // What is read next must not be older.
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

/// Lands the part of a page that lies in Offsets. Returns whether the page is
/// no longer needed.
bool Mirror::landPage(uint64_t Page, Range Offsets, Landing &How) {
  constexpr size_t LongestFlag = 2, MostFlags = 4096;
  Snapshots &Before = Pages.at(Page);
  if (isClean(Page, Before)) {
    ++How.Unchanged;
    return !IsOpen;
  }
  ++How.Changed;
  std::vector<Stores> ByLayer(Before.size());
  for (Stores &Found : ByLayer)
    Found.reserve(PageWords);
  bool IsDone = collect(Page, Before, How, ByLayer) && !IsOpen &&
                Offsets.contains(Page) && Offsets.contains(Page + PageSize - 1);

  for (unsigned Layer = 0; Layer != Before.size(); ++Layer) {
    Stores &Found = ByLayer[Layer];
    std::erase_if(Found, [&](const auto &Next) {
      return !Offsets.contains(Next.Offset);
    });
    for (size_t I = 0; !IsDone && I != Found.size(); ++I)
      Before[Layer].merge(Found[I].Offset, Found[I].Mask, Found[I].Value);
    if (Volatile) {
      write(Layer, Found);
      continue;
    }
    std::ranges::reverse(Found);
    for (std::span Rest(Found); !Rest.empty();) {
      size_t Length = 1;
      while (Length != Rest.size() &&
             Rest[Length].Offset + WordSize == Rest[Length - 1].Offset)
        ++Length;
      if (Length > LongestFlag || How.Last.size() >= MostFlags)
        write(Layer, Rest.first(Length));
      else
        for (const SharedObject::Store &Next : Rest.first(Length))
          How.Last.push_back({this, {Next, Layer}});
      Rest = Rest.subspan(Length);
    }
  }
  return IsDone;
}

/// Code that orders its stores meets the monitor between them, except within a
/// run of volatile ones to ascending addresses. So those land in that order,
/// and then the rest.
///
/// Of prebuilt code that relies on the processor's order, nothing is known. A
/// flag or an index is a word or two, and mostly lies before the data that it
/// announces. So such words land last, and all from the highest address down.
void Mirror::land(Landing &How) {
  constexpr uint64_t LongestRun = 1 << 20;
  std::vector<std::pair<uint64_t, Range>> Order;
  uint64_t Start = Volatile.value_or(Range()).Start & -WordSize;
  for (Range Part : {Range{Start, UINT64_MAX}, Range{0, Start}})
    for (auto Next = Pages.lower_bound(pageOf(Part.Start));
         Next != Pages.end() && Next->first < Part.End; ++Next)
      Order.emplace_back(Next->first, Part);
  if (!Volatile)
    std::ranges::reverse(Order);

  // The copies make room as the object grows.
  Range Run;
  for (auto [Page, Part] : Order) {
    if (!has(Page) || !landPage(Page, Part, How))
      continue;
    Pages.erase(Page);
    if ((Page != Run.End && Page + PageSize != Run.Start) ||
        Run.End - Run.Start == LongestRun)
      release(std::exchange(Run, {Page, Page}));
    Run = {std::min(Run.Start, Page), std::max(Run.End, Page + PageSize)};
  }
  release(Run);
}

void Mirror::setCopy(unsigned Variant, uint64_t Offset, uint64_t Mask,
                     uint64_t Value) {
  std::atomic_ref Word = wordAt(copyAt(Variant, Offset));
  for (uint64_t Seen = Word;
       !Word.compare_exchange_weak(Seen, (Seen & ~Mask) | (Value & Mask));)
    continue;
}

std::vector<Mirror::Update> Mirror::fetch(bool &IsCutShort) {
  std::vector<Update> Found;
  for (auto &[Page, Before] : Pages)
    for (unsigned Layer = 0, Layers = Before.size(); Layer != Layers; ++Layer) {
      Words Now;
      if (!objectAt(Page)->read(Layer, Page, Now)) {
        IsCutShort = true;
        continue;
      }
      if (Now == Before[Layer].words())
        continue;
      for (size_t I = 0; I != PageWords; ++I) {
        uint64_t At = Page + I * WordSize, Old = Before[Layer].at(At);
        if (Now[I] == Old)
          continue;
        // What waits to land stays.
        uint64_t Kept = heldBits(At);
        for (unsigned V = Layer; V < Copies.size(); V += Layers)
          Kept |= widen(At, wholeBytes(wordAt(copyAt(V, At)) ^ Old));
        if (uint64_t Mask = wholeBytes(Now[I] ^ Old) & ~Kept) {
          Found.push_back({At, Mask, Old, Now[I], Layer, Layers});
          Before[Layer].merge(At, Mask, Now[I]);
        }
      }
    }
  return Found;
}

void Mirror::apply(unsigned Variant, const std::vector<Update> &Updates) {
  for (auto [Offset, Mask, Old, New, Layer, Layers] : Updates)
    if (Variant % Layers == Layer)
      setCopy(Variant, Offset,
              Mask & ~wholeBytes(wordAt(copyAt(Variant, Offset)) ^ Old), New);
}

bool Mirror::isCurrent(Range Operand) {
  for (uint64_t At = Operand.Start & -WordSize; At < Operand.End;
       At += WordSize) {
    const SharedObject &Object = *objectAt(At);
    const Snapshots &Before = Pages.at(pageOf(At));
    for (unsigned Layer = 0; Layer != Before.size(); ++Layer)
      if (uint64_t Now; Object.read(Layer, At, {&Now, 1}) &&
                        (Now ^ Before[Layer].at(At)) & bitsWithin(At, Operand))
        return false;
  }
  return true;
}

void Mirror::discard(Range Operand) {
  for (uint64_t At = Operand.Start & -WordSize; At < Operand.End;
       At += WordSize) {
    const Snapshots &Before = Pages.at(pageOf(At));
    for (unsigned V = 0; V != Copies.size(); ++V)
      setCopy(V, At, bitsWithin(At, Operand), Before[V % Before.size()].at(At));
  }
}

bool Mirror::commit(Range Operand, const AddressTest &IsAddress) {
  std::vector<Store> Found;
  for (uint64_t At = Operand.Start & -WordSize; At < Operand.End;
       At += WordSize) {
    const Snapshots &Before = Pages.at(pageOf(At));
    Verdict Word = judge(At, bitsWithin(At, Operand), Before, IsAddress);
    for (unsigned Layer = 0; Word.Changed && Layer != Before.size(); ++Layer)
      Found.push_back(
          {{At, Word.Changed, Word.Now[Layer], Before[Layer].at(At)}, Layer});
  }
  auto SnapshotOf = [&](const Store &Next) -> Snapshot & {
    return Pages.at(pageOf(Next.Offset))[Next.Layer];
  };
  // A lock's word comes first, and guards the rest of it. So it lands first,
  // unless it becomes free.
  if (!Found.empty() && uint32_t(Found.front().Value) == 0)
    std::ranges::reverse(Found);

  size_t Landed = 0;
  bool IsValid = isCurrent(Operand);
  while (IsValid && Landed != Found.size()) {
    const Store &Next = Found[Landed];
    const SharedObject &Object = *objectAt(Next.Offset);
    SharedObject::Outcome Result =
        Object.IsWritable
            ? Object.replace(Next.Layer, Next.Offset, Next.Mask, Next.Value,
                             bitsWithin(Next.Offset, Operand),
                             SnapshotOf(Next).at(Next.Offset))
            : SharedObject::Failed;
    if (Result == SharedObject::Failed)
      write(Next);
    IsValid = Result != SharedObject::Changed;
    Landed += IsValid;
  }
  for (const Store &Next : std::span(Found).first(Landed))
    if (IsValid)
      SnapshotOf(Next).merge(Next.Offset, Next.Mask, Next.Value);
    else
      objectAt(Next.Offset)
          ->replace(Next.Layer, Next.Offset, Next.Mask,
                    SnapshotOf(Next).at(Next.Offset), Next.Mask, Next.Value);
  if (!IsValid)
    discard(Operand);
  return IsValid;
}

} // namespace mvx::monitor
