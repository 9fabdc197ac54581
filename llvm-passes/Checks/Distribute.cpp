//===- Distribute.cpp - Turns one instrumented module into its variants ---===//

#include "llvm-passes/Checks/Distribute.h"

#include "llvm-passes/Checks/Assign.h"
#include "llvm-passes/Checks/Cost.h"
#include "llvm-passes/Checks/Fork.h"
#include "llvm-passes/Checks/Ledger.h"
#include "llvm-passes/Checks/Linkage.h"
#include "llvm-passes/Checks/Rotate.h"
#include "llvm-passes/Checks/Slice.h"
#include "llvm-passes/Checks/Tighten.h"
#include "llvm-passes/Checks/Train.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"

using namespace llvm;

namespace mvx::checks {
namespace {

/// Makes \p Text fit on one line of a profile or a ledger.
std::string escape(StringRef Text) {
  std::string Result;
  raw_string_ostream OS(Result);
  printEscapedString(Text, OS);
  return Result;
}

std::string programWideName(const Function &F) {
  if (!F.hasLocalLinkage())
    return escape(F.getName());
  return escape((F.getParent()->getSourceFileName() + ":" + F.getName()).str());
}

/// A ledger must not depend on the folder in which the program is built.
std::string withoutAbsolutePath(StringRef Name) {
  return Name.substr(Name.starts_with("/") ? Name.rfind('/') + 1 : 0).str();
}

uint64_t toLoad(double Weight) {
  return static_cast<uint64_t>(std::min(Weight, 1e18));
}

/// UBSan's and MSan's checks have been through the optimiser, which has woven
/// them into the program: an addition that tests for overflow, shadow values in
/// phis, a loop that only computes a condition. ASan's leave nothing behind,
/// and the optimiser does not know which calls change ASan's shadow memory.
bool needsCleanUp(const Function &F, Sanitizer Tool) {
  return Tool != Sanitizer::ASan && !F.hasOptNone();
}

void cleanUp(Function &F, FunctionAnalysisManager &FAM) {
  FunctionPassManager Passes;
  Passes.addPass(ADCEPass());
  Passes.addPass(EarlyCSEPass());
  Passes.addPass(InstCombinePass());
  Passes.addPass(SimplifyCFGPass());
  Passes.run(F, FAM);
  FAM.clear(F, F.getName());
}

/// Removes the source locations and type names of UBSan's removed reports.
void removeUnusedData(Module &M) {
  // Such data only refers to data that was created before it.
  for (GlobalVariable *Data :
       to_vector(make_pointer_range(reverse(M.globals())))) {
    GlobalVariable &G = *Data;
    G.removeDeadConstantUsers();
    if (G.hasPrivateLinkage() && G.hasGlobalUnnamedAddr() && G.use_empty() &&
        !G.hasSection() && !G.hasComdat())
      G.eraseFromParent();
  }
}

class Distributor {
public:
  Distributor(Module &M, FunctionAnalysisManager &FAM,
              const DistributeOptions &Options)
      : M(M), FAM(FAM), Options(Options), Variants(Options.Outputs.size()) {}

  Error run() {
    prepareForLinking();
    describeFunctions();
    if (Error E = assign())
      return E;
    FAM.clear();
    Expected<unsigned> Variant = forkForEach(Options.Outputs);
    return Variant ? becomeVariant(*Variant) : Variant.takeError();
  }

private:
  void prepareForLinking() {
    keepPureCalls(M);
    if (Options.BeforeLTO)
      forbidInliningOfMergedFunctions(M);
    else
      fixOrderOfUndefinedSymbols(M);
    renameOptionsHook(M, Options.Tool);
  }

  void describeFunctions() {
    Trainer Counters(M);
    for (Function &F : M) {
      if (F.isDeclaration())
        continue;
      std::vector<Check> Checks = findChecks(F);
      if (Checks.empty() && !F.isWeakForLinker())
        continue;
      Symbols.push_back(&F);
      FunctionChecks &Described = Functions.emplace_back();
      Described.Key = {Options.Tool, programWideName(F), 0};
      if (Checks.empty())
        continue;
      const LoopInfo &Loops = FAM.getResult<LoopAnalysis>(F);
      std::vector<CheckShape> Shapes = describeChecks(Checks, Loops);
      Described.Key.Shape = hashShape(Shapes);
      Described.Estimated = estimateWeights(
          Checks, Shapes, Loops, FAM.getResult<BlockFrequencyAnalysis>(F));
      if (Options.GenerateProfile)
        Counters.addCounters(Described.Key, Checks, Shapes);
    }
    if (Options.GenerateProfile)
      Counters.finish();
  }

  Error assign() {
    Profile Recorded;
    if (!Options.ProfilePath.empty())
      if (Error E = Profile::read(Options.ProfilePath).moveInto(Recorded))
        return E;
    ProfileGaps Gaps =
        assignOwners(Functions, Recorded, Options.Tool, Options.Unit, Variants);
    // Not a diagnostic of clang's: -Werror must not make an old profile fatal.
    if (Recorded.Torn != 0)
      WithColor::warning(errs(), "mvx")
          << "profile '" << Options.ProfilePath << "': skipped "
          << Recorded.Torn << " record(s) that were cut short\n";
    if (!Options.ProfilePath.empty() && Gaps.Changed + Gaps.Missing != 0)
      WithColor::warning(errs(), "mvx")
          << M.getSourceFileName() << ": profile '" << Options.ProfilePath
          << "' is stale or partial for " << nameOf(Options.Tool)
          << " (functions changed: " << Gaps.Changed
          << ", missing: " << Gaps.Missing
          << "); no check is lost, but the balance may be worse\n";

    for (auto [Symbol, F] : zip(Symbols, Functions))
      rotateLumpyLoops(*Symbol, F, Variants, FAM);

    std::string Deal;
    for (const FunctionChecks &F : Functions) {
      Deal += withoutAbsolutePath(F.Key.Name) + " " + utohexstr(F.Key.Shape);
      append_range(Deal, F.Owner);
    }
    DealHash = xxh3_64bits(Deal);
    return Error::success();
  }

  bool keeps(unsigned Variant, unsigned Owner) const {
    return Owner == Variant && !Options.Floor;
  }

  Error slice(Function &F, const Owners &Owner, unsigned Variant) {
    auto Lost = [&] {
      return createStringError("internal error: slicing '" + F.getName() +
                               "' would lose a check");
    };
    std::vector<Check> Checks = findChecks(F);
    if (Checks.size() != Owner.size())
      return Lost();
    std::vector<Check> Removed;
    std::vector<WeakVH> Kept;
    // At -O0, code after a label that nothing jumps to has checks too.
    DominatorTree Paths(F);
    for (auto [C, O] : zip(Checks, Owner)) {
      if (!keeps(Variant, O))
        Removed.push_back(C);
      else if (Paths.isReachableFromEntry(C.At->getParent()))
        Kept.emplace_back(C.At);
    }
    if (Removed.empty())
      return Error::success();
    removeChecks(F, Removed);
    if (is_contained(Kept, nullptr))
      return Lost();
    if (needsCleanUp(F, Options.Tool))
      cleanUp(F, FAM);
    return Error::success();
  }

  LedgerPage ledgerOf(unsigned Variant) const {
    LedgerPage Page{Options.Tool,
                    Variant,
                    Variants,
                    DealHash,
                    withoutAbsolutePath(escape(M.getSourceFileName())),
                    {}};
    for (auto [Symbol, F] : zip(Symbols, Functions)) {
      auto LoadOf = [&, &Owner = F.Owner](const WeightedFunction &Checks) {
        double Load = 0;
        for (auto [C, O] : zip(Checks, Owner))
          Load += keeps(Variant, O) ? C.Weight : 0;
        return toLoad(Load);
      };
      uint64_t Kept =
          count_if(F.Owner, [&](unsigned O) { return keeps(Variant, O); });
      Page.Entries.push_back({withoutAbsolutePath(F.Key.Name),
                              Symbol->isWeakForLinker(), F.Owner.size(), Kept,
                              LoadOf(F.Measured), LoadOf(F.Estimated)});
    }
    return Page;
  }

  Error becomeVariant(unsigned Variant) {
    for (auto [Symbol, F] : zip(Symbols, Functions)) {
      if (F.Owner.empty())
        continue;
      if (Error E = slice(*Symbol, F.Owner, Variant))
        return E;
      // Link-time optimisation would undo this, so it comes after that.
      if (!Options.BeforeLTO)
        tightenChecks(*Symbol);
    }
    removeUnusedData(M);
    // A global variable would be loaded at run time, or collected by the
    // linker.
    if (!Options.Floor)
      M.appendModuleInlineAsm(ledgerOf(Variant).printAssembly());
    // The distribution's clang does not verify, and could miscompile instead.
    bool OnlyDebugInfo = false;
    if (verifyModule(M, &errs(), &OnlyDebugInfo))
      return createStringError("internal error: slicing damaged the code");
    return Error::success();
  }

  Module &M;
  FunctionAnalysisManager &FAM;
  const DistributeOptions &Options;
  const unsigned Variants;
  /// The functions that have checks or may be merged, and what is known of
  /// each.
  std::vector<Function *> Symbols;
  std::vector<FunctionChecks> Functions;
  uint64_t DealHash = 0;
};

} // namespace

PreservedAnalyses DistributePass::run(Module &M, ModuleAnalysisManager &MAM) {
  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();

  if (Error E = Distributor(M, FAM, Options).run())
    M.getContext().emitError(toString(std::move(E)));
  return PreservedAnalyses::none();
}

} // namespace mvx::checks
