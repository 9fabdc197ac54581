//===- Assembly.h - x86 assembly inside IR --------------------------------===//

#ifndef MVX_LLVM_PASSES_X86_ASSEMBLY_H
#define MVX_LLVM_PASSES_X86_ASSEMBLY_H

#include "llvm-passes/X86/AssemblyScan.h"

namespace llvm {
class CallBase;
class IRBuilderBase;
class Module;
class Value;
} // namespace llvm

namespace mvx::x86 {

/// Scans the inline assembly that \p Call runs.
std::optional<StackUse> findStackUse(const llvm::CallBase &Call);

/// Scans the assembly at file level.
std::optional<StackUse> findStackUse(const llvm::Module &M);

/// Reads a byte at every \p Interval from \p Start up to Start + Size.
void probeUpward(llvm::IRBuilderBase &Build, llvm::Value *Start,
                 llvm::Value *Size, int64_t Interval);

} // namespace mvx::x86

#endif // MVX_LLVM_PASSES_X86_ASSEMBLY_H
