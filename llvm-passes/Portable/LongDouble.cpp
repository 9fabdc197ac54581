//===- LongDouble.cpp - Warns of arithmetic that variants round apart -----===//

#include "llvm-passes/Portable/LongDouble.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace mvx::portable {
namespace {

struct LongDoublePass : PassInfoMixin<LongDoublePass> {
  static bool rounds(const Instruction &I) {
    return I.getType()->isFP128Ty() && isa<BinaryOperator, CallBase>(I);
  }

  /// Warns once for each file. Clang does not see it, so -Werror still builds.
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    auto Found =
        find_if(M, [](Function &F) { return any_of(instructions(F), rounds); });
    if (M.getTargetTriple().isAArch64() && Found != M.end())
      errs() << M.getSourceFileName() << ": warning: '"
             << demangle(Found->getName())
             << "' computes with long double, which has 64 bits of precision "
                "on x86-64 and 113 on AArch64; output that shows the "
                "difference raises an alarm\n";
    return PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

} // namespace

void registerPasses(PassBuilder &Builder) {
  Builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase) {
        Passes.addPass(LongDoublePass());
      });
}

} // namespace mvx::portable
