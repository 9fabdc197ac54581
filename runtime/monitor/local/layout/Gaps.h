//===- Gaps.h - Finds room among a process's mappings -----------*- C++ -*-===//
//
// Pure arithmetic on the ranges that are believed to be in use.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LAYOUT_GAPS_H
#define MVX_MONITOR_LOCAL_LAYOUT_GAPS_H

#include "runtime/abi/layout.h"

#include <map>
#include <optional>

namespace mvx::monitor {

using abi::AddressRange;

class UsedRanges {
public:
  void add(AddressRange Range);
  bool overlaps(AddressRange Range) const;

  /// The highest multiple of Alignment at which Size bytes are free in Within.
  std::optional<uint64_t> highestFit(AddressRange Within, uint64_t Size,
                                     uint64_t Alignment) const;

private:
  /// By their starts. No two touch.
  std::map<uint64_t, uint64_t> Ends;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LAYOUT_GAPS_H
