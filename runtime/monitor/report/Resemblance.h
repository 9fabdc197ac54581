//===- Resemblance.h - What differing bytes look like -----------*- C++ -*-===//
//
// A 64-bit process uses so few of its addresses that a wide number which is
// one, in every variant, is no accident. So any digits around the difference
// count, in any base:
//
//     variant 0: "node94558113252416;"    both are in their variant's heap
//     variant 1: "node94012873118272;"
//
// Below 4 GB, sums and sizes often are addresses too. There only a whole number
// in a usual base counts, and it is sure only if no other variant could have
// it.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REPORT_RESEMBLANCE_H
#define MVX_MONITOR_REPORT_RESEMBLANCE_H

#include "runtime/monitor/lockstep/Incident.h"
#include "runtime/monitor/os/ProcFs.h"

#include <span>

namespace mvx::monitor {

/// One variant's bytes, and all that an address of its could point to.
struct Specimen {
  Incident::Sample Taken;
  std::vector<Mapping> Mappings;
  unsigned WordSize;
};

struct AddressForm {
  /// Of its digits, or 0 for a word as it lies in memory.
  unsigned Base = 0;
  /// It has only the lower 32 bits.
  bool IsCut = false;
  /// No ordinary number would look like this by chance.
  bool IsSure = true;
  /// It points into an executable or a library.
  bool IsInFile = false;
};

/// The form in which each variant has one of its addresses at the difference.
std::optional<AddressForm> findAddress(std::span<const Specimen> All);

enum class Leftovers {
  None,
  /// Binary data with zeros in it, as old numbers and pointers have.
  Possible,
  /// The bytes with which ASan, or -ftrivial-auto-var-init, fills new memory.
  Filled,
};

/// Whether the difference looks like memory that was never set.
Leftovers findLeftovers(std::span<const Specimen> All);

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_RESEMBLANCE_H
