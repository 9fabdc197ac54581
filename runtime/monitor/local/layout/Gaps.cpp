//===- Gaps.cpp - Finds room among a process's mappings -------------------===//

#include "runtime/monitor/local/layout/Gaps.h"

namespace mvx::monitor {

void UsedRanges::add(AddressRange Range) {
  for (auto Next = Ends.upper_bound(Range.End);
       Next != Ends.begin() && std::prev(Next)->second >= Range.Start;) {
    auto Touched = std::prev(Next);
    Range = {std::min(Range.Start, Touched->first),
             std::max(Range.End, Touched->second)};
    Ends.erase(Touched);
  }
  Ends[Range.Start] = Range.End;
}

bool UsedRanges::overlaps(AddressRange Range) const {
  auto Next = Ends.lower_bound(Range.End);
  return Next != Ends.begin() && std::prev(Next)->second > Range.Start;
}

std::optional<uint64_t> UsedRanges::highestFit(AddressRange Within,
                                               uint64_t Size,
                                               uint64_t Alignment) const {
  auto Above = Ends.lower_bound(Within.End);
  for (uint64_t End = Within.End; End >= Within.Start + Size;
       End = (--Above)->first) {
    uint64_t Start = (End - Size) / Alignment * Alignment;
    if (Start < Within.Start)
      break;
    if (Above == Ends.begin() || std::prev(Above)->second <= Start)
      return Start;
  }
  return std::nullopt;
}

} // namespace mvx::monitor
