//===- Distribute.h - Turns one instrumented module into its variants -----===//
//
// The pass runs once, after the sanitizer. It finds the checks, gives each one
// owner, and forks the compiler. Each copy removes the checks of the other
// variants. One process makes all decisions, so the variants cannot disagree,
// and the linker does not need the plugin.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_DISTRIBUTE_H
#define MVX_CHECKS_DISTRIBUTE_H

#include "llvm-passes/Checks/Kinds.h"

#include "llvm/IR/PassManager.h"

#include <string>
#include <vector>

namespace mvx::checks {

struct DistributeOptions {
  Sanitizer Tool = Sanitizer::ASan;
  Granularity Unit = Granularity::Check;
  /// One for each variant. The first is the compiler's own output.
  std::vector<std::string> Outputs;
  /// The profile to balance by, if any.
  std::string ProfilePath;
  bool GenerateProfile = false;
  /// Keep no check at all, to measure what the rest of the sanitizer costs.
  bool Floor = false;
  /// Whether link-time optimisation follows.
  bool BeforeLTO = false;
};

class DistributePass : public llvm::PassInfoMixin<DistributePass> {
public:
  explicit DistributePass(DistributeOptions Options)
      : Options(std::move(Options)) {}

  llvm::PreservedAnalyses run(llvm::Module &M,
                              llvm::ModuleAnalysisManager &MAM);
  static bool isRequired() { return true; }

private:
  DistributeOptions Options;
};

} // namespace mvx::checks

#endif
