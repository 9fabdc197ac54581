//===- Linkage.h - Keeps the union whole through the link -----------------===//
//
// The checks of a function are dealt out per compilation. If two source files
// both define it, with different code or different profiles, the variants cover
// all of its checks only if they all run the same copy. And a check only counts
// if its owner still executes the code around it. The functions here take away
// each freedom that could let the variants drift apart after slicing.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_LINKAGE_H
#define MVX_CHECKS_LINKAGE_H

#include "llvm-passes/Checks/Kinds.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mvx::checks {

/// A call to a pure function may feed nothing but a check. It must stay in the
/// variants that drop the check, which own some of the checks in the callee.
void keepPureCalls(llvm::Module &M);

/// Link-time optimisation inlines by size, which differs between variants, and
/// may inline a copy that the linker discards.
void forbidInliningOfMergedFunctions(llvm::Module &M);

/// The linker keeps the first copy that it reads, and reads an archive's
/// members in the order of the undefined symbols that ask for them. Makes that
/// order independent of slicing and of the layout of blocks.
void fixOrderOfUndefinedSymbols(llvm::Module &M);

/// runtime/support/Defaults.c defines one of the sanitizer's hooks, and calls
/// the program's own definition under another name.
void renameOptionsHook(llvm::Module &M, Sanitizer Tool);

} // namespace mvx::checks

#endif
