//===- Rotate.h - Shares a hot loop that has too few checks ---------------===//
//
// Three equal checks cannot be split between two variants, and one cannot be
// split at all. Such a loop is unrolled once for each variant, before slicing
// and so alike in all of them, and the copies of a check go to different
// owners:
//
//   for (...) { a b c }   =>   for (...) { a b c;  a b c }
//                  owners:                 0 1 0   1 0 1
//
// Every copy is a check in its own right, and every iteration runs one of them.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_ROTATE_H
#define MVX_CHECKS_ROTATE_H

#include "llvm-passes/Checks/Assign.h"

#include "llvm/IR/PassManager.h"

namespace mvx::checks {

/// Unrolls Described.LumpyLoops where it can, and makes \p Described list the
/// checks that \p F has afterwards.
void rotateLumpyLoops(llvm::Function &F, FunctionChecks &Described,
                      unsigned Variants, llvm::FunctionAnalysisManager &FAM);

} // namespace mvx::checks

#endif
