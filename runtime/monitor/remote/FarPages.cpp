//===- FarPages.cpp - A far variant's copy of a shared mapping ------------===//

#include "runtime/monitor/remote/FarPages.h"

namespace mvx::monitor {

using namespace link;

FarPages::FarPages(Host &There, char *Here, uint64_t Size)
    : There(There), Here(Here), Id(There.Files.makeMemory(Size)) {
  There.Twins[Id] = this;
}

FarPages::~FarPages() {
  There.Twins.erase(Id);
  There.Line.tell(DropMemory, Id);
}

void FarPages::refresh() {
  push();
  Epoch = There.Epoch;
  for (auto Next = Known.begin(); Next != Known.end();) {
    std::vector<PageSum> Sums;
    for (; Next != Known.end() && Sums.size() != MaxChunk / PageSize; ++Next)
      Sums.push_back({Next->first, checksum(Next->second, 0)});
    Strings Pages = There.Line.ask(Fetch, Id, Sums);
    for (size_t I = 0; I != std::min(Pages.size(), Sums.size()); ++I)
      if (Pages[I].size() == PageSize) {
        Pages[I].copy(Here + Sums[I].Offset, PageSize);
        Known[Sums[I].Offset] = std::move(Pages[I]);
      }
  }
}

void FarPages::touch(uint64_t Offset) {
  uint64_t Page = Offset & -PageSize;
  if (Known.try_emplace(Page, Here + Page, PageSize).second ||
      Epoch != There.Epoch)
    refresh();
  Touched.insert(Page);
}

void FarPages::noteFilled(uint64_t Page) {
  There.Files.store(Id, Page, Known[Page].assign(Here + Page, PageSize));
}

void FarPages::erase(Range Pages) {
  Known.erase(Known.lower_bound(Pages.Start), Known.lower_bound(Pages.End));
  Touched.erase(Touched.lower_bound(Pages.Start),
                Touched.lower_bound(Pages.End));
  There.Line.tell(Erase, Id, Pages);
}

bool FarPages::push() {
  for (uint64_t Page : std::exchange(Touched, {})) {
    std::string_view Now(Here + Page, PageSize);
    std::string &Before = Known.at(Page);
    if (Now == Before)
      continue;
    std::vector<Change> Changes;
    for (size_t At = 0; At != PageSize; At += sizeof(uint64_t))
      if (uint64_t Old = arch::loadUnsigned(Before, At, sizeof(uint64_t)),
          New = arch::loadUnsigned(Now, At, sizeof(uint64_t));
          Old != New)
        Changes.push_back({Page + At, wholeBytes(Old ^ New), Old, New});
    Before = Now;
    There.Line.tell(Merge, Id, Changes);
  }
  return false;
}

} // namespace mvx::monitor
