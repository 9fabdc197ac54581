//===- LongDouble.h - Warns of arithmetic that variants round apart -------===//

#ifndef MVX_LLVM_PASSES_PORTABLE_LONGDOUBLE_H
#define MVX_LLVM_PASSES_PORTABLE_LONGDOUBLE_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace mvx::portable {

/// Only an AArch64 variant gets the warning, after the optimiser.
void registerPasses(llvm::PassBuilder &Builder);

} // namespace mvx::portable

#endif // MVX_LLVM_PASSES_PORTABLE_LONGDOUBLE_H
