//===- Cost.h - What checks cost, and how often they may run --------------===//

#ifndef MVX_CHECKS_COST_H
#define MVX_CHECKS_COST_H

#include "llvm-passes/Checks/Find.h"
#include "llvm-passes/Checks/Profile.h"

namespace llvm {
class BlockFrequencyInfo;
class LoopInfo;
} // namespace llvm

namespace mvx::checks {

/// Gives each check of a function its loop, its run and its cost. Both are
/// numbered in the order of their first checks.
std::vector<CheckShape> describeChecks(llvm::ArrayRef<Check> Checks,
                                       const llvm::LoopInfo &Loops);

/// Weighs the checks without a profile.
WeightedFunction estimateWeights(llvm::ArrayRef<Check> Checks,
                                 llvm::ArrayRef<CheckShape> Shapes,
                                 const llvm::LoopInfo &Loops,
                                 const llvm::BlockFrequencyInfo &Frequencies);

} // namespace mvx::checks

#endif
