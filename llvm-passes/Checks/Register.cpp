//===- Register.cpp - Puts check distribution into LLVM's pipelines -------===//

#include "llvm-passes/Checks/Register.h"

#include "llvm-passes/Checks/Distribute.h"
#include "llvm-passes/Checks/Redundant.h"
#include "llvm-passes/Checks/Tighten.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/IPO/ConstantMerge.h"
#include "llvm/Transforms/IPO/ElimAvailExtern.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Utils/CanonicalizeAliases.h"
#include "llvm/Transforms/Utils/NameAnonGlobals.h"

using namespace llvm;

namespace mvx::checks {

static cl::list<std::string>
    Outputs("mvx-output", cl::value_desc("file"),
            cl::desc("Once for each variant: where it goes. The first must be "
                     "the compiler's own output"));

static cl::opt<Sanitizer>
    Tool("mvx-sanitizer", cl::desc("The sanitizer that instruments the module"),
         cl::values(clEnumValN(Sanitizer::ASan, "asan", "AddressSanitizer"),
                    clEnumValN(Sanitizer::MSan, "msan", "MemorySanitizer"),
                    clEnumValN(Sanitizer::UBSan, "ubsan",
                               "UndefinedBehaviorSanitizer")));

static cl::opt<Granularity> Unit(
    "mvx-granularity", cl::desc("The unit that is dealt out"),
    cl::values(clEnumValN(Granularity::Check, "check", "Single checks"),
               clEnumValN(Granularity::Function, "function", "Functions"),
               clEnumValN(Granularity::Kind, "sanitizer", "Sub-sanitizers")));

static cl::opt<std::string> ProfileUse("mvx-profile-use",
                                       cl::value_desc("file"),
                                       cl::desc("Balance by this profile"));

static cl::opt<bool> ProfileGenerate("mvx-profile-generate",
                                     cl::desc("Count the checks at run time"));

static cl::opt<bool> Floor("mvx-floor",
                           cl::desc("For benchmarks: remove every check"));

static cl::opt<bool>
    KeepRedundant("mvx-keep-redundant",
                  cl::desc("For benchmarks: keep checks that cannot fail"));

static void addPasses(ModulePassManager &Passes, bool Optimising,
                      bool BeforeLTO) {
  if (Outputs.empty())
    reportFatalUsageError("mvx-distribute needs -mvx-output");
  // Optimisation ends here, so the pipeline's last steps must come first.
  // Spare copies of functions that other files define go as well: after
  // slicing, only the definition may run.
  Passes.addPass(EliminateAvailableExternallyPass());
  if (Optimising) {
    Passes.addPass(GlobalDCEPass());
    Passes.addPass(ConstantMergePass());
  }
  if (BeforeLTO)
    Passes.addPass(CanonicalizeAliasesPass());
  Passes.addPass(NameAnonGlobalPass());
  Passes.addPass(DistributePass(
      {Tool, Unit, Outputs, ProfileUse, ProfileGenerate, Floor, BeforeLTO}));
}

/// A later pass could drop or merge a function in some variants only. They
/// would then link different copies of it, whose checks do not add up.
static void skipOptimisationAfterSlicing(PassInstrumentationCallbacks &Hooks) {
  auto Sliced = std::make_shared<bool>(false);
  Hooks.registerAfterPassCallback(
      [Sliced](StringRef Pass, const Any &, const PreservedAnalyses &) {
        *Sliced |= Pass == DistributePass::name();
      });
  Hooks.registerShouldRunOptionalPassCallback(
      [Sliced](StringRef, const Any &) { return !*Sliced; });
}

void registerPasses(PassBuilder &PB) {
  PB.registerPipelineParsingCallback([](StringRef Name,
                                        ModulePassManager &Passes, auto) {
    if (Name == "mvx-spare-redundant") {
      Passes.addPass(createModuleToFunctionPassAdaptor(SpareRedundantPass()));
      return true;
    }
    if (Name != "mvx-distribute")
      return false;
    addPasses(Passes, /*Optimising=*/false, /*BeforeLTO=*/false);
    return true;
  });

  PB.registerOptimizerLastEPCallback([](ModulePassManager &Passes,
                                        OptimizationLevel Level,
                                        ThinOrFullLTOPhase Phase) {
    if (Phase == ThinOrFullLTOPhase::ThinLTOPostLink)
      Passes.addPass(createModuleToFunctionPassAdaptor(TightenPass()));
    else if (!Outputs.empty() && Tool == Sanitizer::ASan && !KeepRedundant &&
             Level != OptimizationLevel::O0)
      Passes.addPass(createModuleToFunctionPassAdaptor(SpareRedundantPass()));
  });
  PB.registerFullLinkTimeOptimizationLastEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel) {
        Passes.addPass(createModuleToFunctionPassAdaptor(TightenPass()));
      });

  // Clang adds the sanitizers to the last extension point, after the plugins
  // have added theirs. Registering only once the pipeline is being built puts
  // this pass behind them.
  PB.registerPipelineStartEPCallback(
      [&PB](ModulePassManager &, OptimizationLevel) {
        if (Outputs.empty())
          return;
        skipOptimisationAfterSlicing(*PB.getPassInstrumentationCallbacks());
        PB.registerOptimizerLastEPCallback([](ModulePassManager &Passes,
                                              OptimizationLevel Level,
                                              ThinOrFullLTOPhase Phase) {
          addPasses(Passes, Level != OptimizationLevel::O0,
                    Phase != ThinOrFullLTOPhase::None);
        });
      });
}

} // namespace mvx::checks
