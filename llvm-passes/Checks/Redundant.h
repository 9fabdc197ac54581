//===- Redundant.h - Spares accesses whose check cannot fail --------------===//
//
// Runs just before ASan, and marks an access `nosanitize` if an earlier check
// has covered its bytes on every path, with nothing since that could poison
// them:
//
//   repeated    p->n += 1; if (c) use(p->n);
//   adjacent    the lower bytes of a granule, after its higher ones
//   invariant   a load in a loop, which gets one check before the loop instead
//
// Two valid neighbours prove nothing about what lies between them, since a
// program may poison a single granule.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_REDUNDANT_H
#define MVX_CHECKS_REDUNDANT_H

#include "llvm/IR/PassManager.h"

namespace mvx::checks {

struct SpareRedundantPass : llvm::PassInfoMixin<SpareRedundantPass> {
  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &FAM);
};

} // namespace mvx::checks

#endif
