//===- RegionIndex.cpp - A process's shared mappings, by address ----------===//

#include "runtime/monitor/local/shared/RegionIndex.h"

#include <algorithm>

namespace mvx::monitor {

/// It makes every address count as shared.
constexpr size_t LastSlot = MVX_MAX_SHARED_RANGES - 1;

/// The first region that ends above Address.
static auto firstAbove(const std::map<uint64_t, Region *> &Regions,
                       uint64_t Address) {
  auto Next = Regions.upper_bound(Address);
  if (Next == Regions.begin())
    return Next;
  auto Before = std::prev(Next);
  return Address - Before->first < Before->second->Size ? Before : Next;
}

RegionIndex::RegionIndex(const RegionIndex &Parent)
    : Owned(Parent.Owned), ByStart(Parent.ByStart.size()), Users(Parent.Users) {
  for (auto &[Start, Next] : Owned)
    enter(Next.Mapping);
}

std::vector<Piece> RegionIndex::find(unsigned Variant, Range Wanted) const {
  std::vector<Piece> Found;
  for (auto Next = firstAbove(ByStart[Variant], Wanted.Start);
       Next != ByStart[Variant].end(); ++Next) {
    auto [Start, Whole] = *Next;
    uint64_t End = Start + Whole->Size;
    if (!overlap(Wanted, {Start, End}))
      break;
    Found.push_back({Whole,
                     {std::max(Start, Wanted.Start) - Start + Whole->Offset,
                      std::min(End, Wanted.End) - Start + Whole->Offset}});
  }
  return Found;
}

bool RegionIndex::isAlias(Range Wanted) const {
  auto Next = firstAbove(ByAlias, Wanted.Start);
  return Next != ByAlias.end() &&
         overlap(Wanted, {Next->first, Next->first + Next->second->Size});
}

std::vector<Region *> RegionIndex::regionsOf(FileIdentity Object) const {
  std::vector<Region *> Found;
  for (auto [Next, End] = ByObject.equal_range(Object); Next != End; ++Next)
    Found.push_back(Next->second);
  return Found;
}

void RegionIndex::enter(Region &Added) {
  for (unsigned V = 0; V != ByStart.size(); ++V)
    ByStart[V][Added.Starts[V]] = &Added;
  ByAlias[Added.Alias] = &Added;
  ByObject.emplace(Added.Identity, &Added);
}

/// Other threads read the list meanwhile. So an entry never moves, and one that
/// is half written is empty.
void RegionIndex::publish(Variants &Members, size_t Cell, const Region *Entry) {
  for (Variant &V : Members) {
    Range Bounds{UINT64_MAX, 0};
    if (Entry)
      Bounds = Cell == LastSlot ? Everything
                                : Range{Entry->Starts[V.Index],
                                        Entry->Starts[V.Index] + Entry->Size};
    Remote List = V.Home->Block + offsetof(mvx_process, shared);
    V.Process.write(List + Cell * sizeof(Range), bytesOf(Bounds));
    V.Process.storeNumber(V.Home->Block + offsetof(mvx_process, shared_count),
                          Users.size(), sizeof(uint32_t));
  }
}

Region &RegionIndex::add(Variants &Members, Region Added) {
  size_t Cell =
      std::min<size_t>(std::ranges::find(Users, 0) - Users.begin(), LastSlot);
  Users.resize(std::max(Users.size(), Cell + 1));
  uint64_t Start = Added.Starts[0];
  Region &Kept =
      Owned.try_emplace(Start, std::move(Added), Cell).first->second.Mapping;
  enter(Kept);
  if (!Users[Cell]++)
    publish(Members, Cell, &Kept);
  return Kept;
}

void RegionIndex::shrink(Variants &Members, Region &Whole, uint64_t Size) {
  Whole.Size = Size;
  publish(Members, Owned.at(Whole.Starts[0]).Cell, &Whole);
}

void RegionIndex::remove(Variants &Members, Region &Gone) {
  for (unsigned V = 0; V != ByStart.size(); ++V)
    ByStart[V].erase(Gone.Starts[V]);
  ByAlias.erase(Gone.Alias);
  auto Next = ByObject.lower_bound(Gone.Identity);
  while (Next->second != &Gone)
    ++Next;
  ByObject.erase(Next);
  size_t Cell = Owned.extract(Gone.Starts[0]).mapped().Cell;
  if (!--Users[Cell])
    publish(Members, Cell, nullptr);
}

} // namespace mvx::monitor
