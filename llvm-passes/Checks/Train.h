//===- Train.h - Makes a program count its checks -------------------------===//
//
// The counters go in after the sanitizer has run, so they change neither the
// optimiser's decisions nor the checks, and the counts fit the final build
// exactly. Each run of straight-line code has one atomic counter.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_TRAIN_H
#define MVX_CHECKS_TRAIN_H

#include "llvm-passes/Checks/Find.h"
#include "llvm-passes/Checks/Profile.h"

namespace llvm {
class Constant;
class Module;
} // namespace llvm

namespace mvx::checks {

class Trainer {
public:
  explicit Trainer(llvm::Module &M) : M(M) {}

  void addCounters(const FunctionKey &Key, llvm::ArrayRef<Check> Checks,
                   llvm::ArrayRef<CheckShape> Shapes);

  /// Hands the counters to runtime/support/Profile.c.
  void finish();

private:
  void flushBeforeAbruptExits();

  llvm::Module &M;
  std::vector<llvm::Constant *> Functions;
};

} // namespace mvx::checks

#endif
