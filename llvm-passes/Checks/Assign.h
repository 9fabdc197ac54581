//===- Assign.h - Gives each check of a source file its owner -------------===//
//
// A profile describes the whole program, so every compilation can deal out the
// whole program, reach the same answer, and take the part that concerns it.
// Functions that the profile has no counts for are dealt by static estimates,
// among themselves.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_ASSIGN_H
#define MVX_CHECKS_ASSIGN_H

#include "llvm-passes/Checks/Profile.h"

namespace mvx::checks {

/// A function of the source file that is being compiled.
struct FunctionChecks {
  FunctionKey Key;
  /// Its checks, weighted by static estimates.
  WeightedFunction Estimated;

  // The results of assignOwners.
  Owners Owner;
  /// The same checks weighted by the profile; empty if it has no counts.
  WeightedFunction Measured;
  /// Hot loops whose checks are too few or too unequal to be dealt evenly.
  std::vector<unsigned> LumpyLoops;
};

/// How many functions the profile could not speak for.
struct ProfileGaps {
  /// It knows the name, with other checks.
  unsigned Changed = 0;
  unsigned Missing = 0;
};

/// \p Recorded is empty in a build without a profile.
ProfileGaps assignOwners(llvm::MutableArrayRef<FunctionChecks> Functions,
                         const Profile &Recorded, Sanitizer Tool,
                         Granularity Unit, unsigned Variants);

} // namespace mvx::checks

#endif
