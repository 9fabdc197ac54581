//===- SignalCalls.h - Inline system calls that set up signals ------------===//

#ifndef MVX_LLVM_PASSES_X86_SIGNALCALLS_H
#define MVX_LLVM_PASSES_X86_SIGNALCALLS_H

namespace llvm {
class Function;
} // namespace llvm

namespace mvx::x86 {

/// Makes \p F stop with a message before inline assembly that has not been
/// ported installs a signal handler or an alternate stack.
void guardSignalCalls(llvm::Function &F);

} // namespace mvx::x86

#endif // MVX_LLVM_PASSES_X86_SIGNALCALLS_H
