//===- Operations.h - Which instructions are atomic -----------------------===//

#ifndef MVX_LLVM_PASSES_ORDER_OPERATIONS_H
#define MVX_LLVM_PASSES_ORDER_OPERATIONS_H

#include <cstdint>
#include <optional>

namespace llvm {
class Instruction;
class Value;
} // namespace llvm

namespace mvx::order {

struct Operation {
  llvm::Instruction *At;
  /// Null for a fence.
  llvm::Value *Address = nullptr;
  /// 0 for a relaxed load.
  uint64_t Size = 0;
  /// A buffer of that size which the operation both reads and overwrites.
  llvm::Value *Expected = nullptr;
  /// A Barrier and a VolatileStore are not atomic, but order stores to shared
  /// memory. A Flag is any other volatile access that another thread may see.
  enum { Atomic, Barrier, VolatileStore, Flag } Kind = Atomic;
};

/// Whether I may store where another process can see it.
bool mayStoreToShared(const llvm::Instruction &I);

std::optional<Operation> classify(llvm::Instruction &I, bool VolatileToo);

} // namespace mvx::order

#endif // MVX_LLVM_PASSES_ORDER_OPERATIONS_H
