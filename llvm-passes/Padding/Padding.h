//===- Padding.h - Zeroes in the padding of local structs -----------------===//

#ifndef MVX_LLVM_PASSES_PADDING_PADDING_H
#define MVX_LLVM_PASSES_PADDING_PADDING_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace mvx::padding {

/// Adds the pass `mvx-padding`. With -mvx-clear-padding it follows the
/// optimiser, and precedes the sanitizers.
void registerPasses(llvm::PassBuilder &Builder);

} // namespace mvx::padding

#endif // MVX_LLVM_PASSES_PADDING_PADDING_H
