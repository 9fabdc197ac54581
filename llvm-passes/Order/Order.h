//===- Order.h - Brackets round atomic operations -------------------------===//

#ifndef MVX_LLVM_PASSES_ORDER_ORDER_H
#define MVX_LLVM_PASSES_ORDER_ORDER_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace mvx::order {

/// Adds the pass `mvx-order`. With -mvx-order-atomics it opens the pipeline.
void registerPasses(llvm::PassBuilder &Builder);

} // namespace mvx::order

#endif // MVX_LLVM_PASSES_ORDER_ORDER_H
