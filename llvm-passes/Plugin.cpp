//===- Plugin.cpp - Registers mvx's passes with stock LLVM ----------------===//

#include "llvm-passes/Checks/Register.h"
#include "llvm-passes/Order/Order.h"
#include "llvm-passes/Padding/Padding.h"
#include "llvm-passes/Portable/LongDouble.h"
#include "llvm-passes/ReverseStack/Passes.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

using namespace llvm;

namespace {
struct MarkUpwardPass : PassInfoMixin<MarkUpwardPass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    mvx::markUpward(M);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};
} // namespace

static void registerIRPasses(PassBuilder &Builder) {
  mvx::order::registerPasses(Builder);
  mvx::padding::registerPasses(Builder);
  mvx::portable::registerPasses(Builder);
  mvx::checks::registerPasses(Builder);
  Builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase) {
        if (mvx::reverseStackRequested())
          Passes.addPass(MarkUpwardPass());
      });
}

static RegisterTargetPassConfigCallback CodeGenerator(
    [](TargetMachine &TM, PassManagerBase &, TargetPassConfig *Config) {
      if (mvx::reverseStackRequested())
        mvx::addReverseStackPasses(TM, *Config);
    });

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo
llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "mvx", "1", registerIRPasses};
}
