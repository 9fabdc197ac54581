//===- Partition.h - Deals weighted checks out to variants ----------------===//
//
// Pure arithmetic: nothing here knows about IR. Whatever the weights are, each
// check gets exactly one owner, so bad weights cost balance and never a check.
//
// Variants wait for each other at every system call, so equal totals are not
// enough: every phase of the program should be balanced. Checks are therefore
// dealt from the inside out: within each run of straight-line code, then within
// each loop, then over the program. Each level uses Karmarkar and Karp's
// differencing method, which joins the two most lopsided partial deals so that
// the heaviest hand of one meets the lightest of the other:
//
//   weights 5 4 3 2, two variants
//   (5|0) + (4|0) = (5|4);   (3|0) + (2|0) = (3|2);   (5|4) + (3|2) = (7|7)
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_PARTITION_H
#define MVX_CHECKS_PARTITION_H

#include "llvm-passes/Checks/Kinds.h"

#include <cstdint>
#include <vector>

namespace mvx::checks {

/// What the partitioner knows of a check. Loops and runs are numbered within
/// their function.
struct WeightedCheck {
  Kind What;
  /// The innermost loop around the check, or 0.
  unsigned Loop;
  /// Checks of one run execute equally often.
  unsigned Run;
  double Weight;
};

using WeightedFunction = std::vector<WeightedCheck>;

double weightOf(const WeightedFunction &Checks);

/// The variant that owns each of a list of things.
using Owners = std::vector<unsigned>;

/// Splits \p Weights into \p Variants sets of nearly equal sum.
Owners splitEvenly(llvm::ArrayRef<double> Weights, unsigned Variants);

/// Balances every run, every loop and the total.
std::vector<Owners> dealByCheck(llvm::ArrayRef<WeightedFunction> Functions,
                                unsigned Variants);

/// Balances the total, and keeps the checks of a function together.
std::vector<Owners> dealByFunction(llvm::ArrayRef<WeightedFunction> Functions,
                                   unsigned Variants);

/// Gives an owner to every kind in allKinds(), by its weight in \p Measured.
/// Kinds that are absent there are dealt by their typical share.
Owners dealKinds(llvm::ArrayRef<WeightedFunction> Measured, Sanitizer S,
                 unsigned Variants);

/// Gives each sanitizer one variant, and each further variant to the one whose
/// variants carry the most. There must be a variant for each of \p Costs.
std::vector<unsigned> apportion(llvm::ArrayRef<double> Costs,
                                unsigned Variants);

} // namespace mvx::checks

#endif
