//===- CommonZone.h - Equal addresses for the variants' data ----*- C++ -*-===//
//
// The variants of one sanitizer are protected by their checks, and gain only
// false alarms from different addresses for data. They share a layout of a zone
// in which the kernel places nothing by itself:
//
//     ? brk ->     <- mappings ? the loader's allocations ->     <- stack ?
//
// Each ? is a random distance. runtime/abi/addresses.h has the other parts.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LAYOUT_COMMONZONE_H
#define MVX_MONITOR_LOCAL_LAYOUT_COMMONZONE_H

#include "runtime/abi/manifest.h"
#include "runtime/monitor/os/Basics.h"

#include <optional>

namespace mvx::monitor {

struct Variant;

struct CommonZone {
  uint64_t Break;
  Range Mappings;
  /// The end of the stack, and the unused bytes below its strings.
  uint64_t StackEnd, StackGap;

  /// A random one, if the program is of a kind that has one.
  static std::optional<CommonZone> choose(const abi::Manifest &Build);

  /// Moves the stack and brk, unless the host forbids that. V has entered the
  /// program, and nothing else has been done to it.
  void enter(Variant &V) const;
  /// Tells V of the zone, and sends its loader's allocations there.
  void announce(Variant &V) const;
};

/// V's loader has mapped the code of the ordering library, or of glibc, Bias
/// above the addresses in File. Between them, these send V's mappings to the
/// zone.
void noteMappingFunctions(Variant &V, std::string_view File, uint64_t Bias);
void redirectMappingFunctions(Variant &V, std::string_view File, uint64_t Bias);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LAYOUT_COMMONZONE_H
