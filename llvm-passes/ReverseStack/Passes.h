//===- Passes.h - The passes behind -mreverse-stack -----------------------===//
//
// In the order in which they run:
//
//   markUpward            refuses what cannot be reversed, and marks the module
//   PrepareFunctions      on IR: allocas grow upward; sets what the rest need
//   buildFrame            replaces LLVM's PrologEpilogInserter
//   finishFunction        verifies every use of SP, and writes unwind tables
//   markCode              marks each function as upward, for the link
//
// With --libc=system, Crossing.h has more steps.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_LLVM_PASSES_REVERSESTACK_PASSES_H
#define MVX_LLVM_PASSES_REVERSESTACK_PASSES_H

#include "llvm/ADT/StringRef.h"
#include <cstdint>

namespace llvm {
class Function;
class Module;
class Pass;
class TargetMachine;
class TargetPassConfig;
} // namespace llvm

namespace mvx {

/// Whether this process compiles with -mreverse-stack.
bool reverseStackRequested();

/// Whether with --libc=system too, so that any call may cross between stacks.
bool crossingRequested();

/// Diagnoses what cannot be reversed, while source lines are still at hand, and
/// marks \p M as bitcode that only our code generator may compile.
void markUpward(llvm::Module &M);

/// Replaces that mark by the one of finished upward code.
void markAsGenerated(llvm::Module &M);

llvm::Pass *createPrepareFunctions(const llvm::TargetMachine &TM);

/// Makes a code generator, as it is being set up, generate upward code.
void addReverseStackPasses(llvm::TargetMachine &TM,
                           llvm::TargetPassConfig &Config);

/// Set on a function whose inline assembly may push or call.
inline constexpr llvm::StringLiteral PortedAssemblyAttribute = "mvx-ported-asm";

/// The distance between probes, or 0 if \p F needs none.
int64_t probeInterval(const llvm::Function &F);

} // namespace mvx

#endif // MVX_LLVM_PASSES_REVERSESTACK_PASSES_H
