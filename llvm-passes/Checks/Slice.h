//===- Slice.h - Removes checks and all that served only them -------------===//
//
// Cutting a check's edge leaves its condition without a use. Deleting dead
// instructions from there backwards stops at the first value that the program,
// the sanitizer's metadata or another check still needs.
//
// A variant may do anything after it has run past a failure that it does not
// check. That loses nothing: until the program's first failure all variants are
// correct, so the owner of that check reaches it and reports.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_SLICE_H
#define MVX_CHECKS_SLICE_H

#include "llvm-passes/Checks/Find.h"

namespace mvx::checks {

/// \p Checks are some of findChecks(F). The others' instructions stay.
void removeChecks(llvm::Function &F, llvm::ArrayRef<Check> Checks);

} // namespace mvx::checks

#endif
