//===- Register.cpp - Puts check distribution into LLVM's pipelines -------===//

#include "llvm-passes/Checks/Register.h"

#include "llvm-passes/Checks/Distribute.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/IPO/ConstantMerge.h"
#include "llvm/Transforms/IPO/ElimAvailExtern.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Utils/CanonicalizeAliases.h"
#include "llvm/Transforms/Utils/NameAnonGlobals.h"

using namespace llvm;

namespace mvx::checks {

static cl::opt<std::string>
    Output("mvx-output", cl::value_desc("prefix"),
           cl::desc("Write variant I of the module to <prefix>.I.bc"));

static cl::opt<unsigned> Variants("mvx-variants", cl::init(2),
                                  cl::desc("The number of variants"));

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

static void addPasses(ModulePassManager &Passes, bool Optimising,
                      bool BeforeLTO) {
  if (Output.empty() || Variants == 0)
    reportFatalUsageError("mvx-distribute needs -mvx-output, and a positive "
                          "-mvx-variants");
  // The variants leave the pipeline here, so its last steps must come first.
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
  Passes.addPass(DistributePass({Tool, Unit, Variants, Output, ProfileUse,
                                 ProfileGenerate, Floor, BeforeLTO}));
}

void registerPasses(PassBuilder &PB) {
  PB.registerPipelineParsingCallback(
      [](StringRef Name, ModulePassManager &Passes, auto) {
        if (Name != "mvx-distribute")
          return false;
        addPasses(Passes, /*Optimising=*/false, /*BeforeLTO=*/false);
        return true;
      });

  // Clang adds the sanitizers to the last extension point, after the plugins
  // have added theirs. Registering only once the pipeline is being built puts
  // this pass behind them.
  PB.registerPipelineStartEPCallback(
      [&PB](ModulePassManager &, OptimizationLevel) {
        if (Output.empty())
          return;
        PB.registerOptimizerLastEPCallback([](ModulePassManager &Passes,
                                              OptimizationLevel Level,
                                              ThinOrFullLTOPhase Phase) {
          addPasses(Passes, Level != OptimizationLevel::O0,
                    Phase != ThinOrFullLTOPhase::None);
        });
      });
}

} // namespace mvx::checks
