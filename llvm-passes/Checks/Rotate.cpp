//===- Rotate.cpp - Shares a hot loop that has too few checks -------------===//

#include "llvm-passes/Checks/Rotate.h"

#include "llvm-passes/Checks/Find.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

using namespace llvm;

namespace mvx::checks {
namespace {

/// In IR instructions, after unrolling.
constexpr size_t LargestLoop = 2000;

/// Metadata that tells which check a copy was made from.
constexpr StringLiteral OriginTag = "mvx.origin";

bool mayUnroll(const Loop &L, unsigned Times) {
  size_t Size = 0;
  for (const BasicBlock *BB : L.blocks()) {
    Size += BB->size();
    for (const Instruction &I : *BB)
      if (const auto *Call = dyn_cast<CallBase>(&I);
          Call && (Call->isInlineAsm() || Call->isConvergent()))
        return false;
  }
  return Size * Times <= LargestLoop && L.isSafeToClone();
}

void unroll(Loop &L, unsigned Times, FunctionAnalysisManager &FAM) {
  Function &F = *L.getHeader()->getParent();
  auto &Loops = FAM.getResult<LoopAnalysis>(F);
  auto &Dominators = FAM.getResult<DominatorTreeAnalysis>(F);
  auto &Evolution = FAM.getResult<ScalarEvolutionAnalysis>(F);
  auto &Assumptions = FAM.getResult<AssumptionAnalysis>(F);
  Loop *Nest = L.getOutermostLoop();
  simplifyLoop(Nest, &Dominators, &Loops, &Evolution, &Assumptions, nullptr,
               /*PreserveLCSSA=*/false);
  formLCSSARecursively(*L.getOutermostLoop(), Dominators, &Loops, &Evolution);
  if (!L.isLoopSimplifyForm())
    return;
  UnrollLoopOptions Options{};
  Options.Count = Times;
  Options.Force = true;
  UnrollLoop(&L, Options, &Loops, &Evolution, &Dominators, &Assumptions,
             &FAM.getResult<TargetIRAnalysis>(F),
             &FAM.getResult<OptimizationRemarkEmitterAnalysis>(F),
             /*PreserveLCSSA=*/true);
}

void tagOrigins(ArrayRef<Check> Checks) {
  for (auto [Index, C] : enumerate(Checks)) {
    LLVMContext &Context = C.At->getContext();
    Constant *Number = ConstantInt::get(Type::getInt32Ty(Context), Index);
    C.At->setMetadata(OriginTag,
                      MDNode::get(Context, ConstantAsMetadata::get(Number)));
  }
}

/// A wrong answer costs only balance, so a check without a tag passes as the
/// first.
std::vector<size_t> takeOrigins(ArrayRef<Check> Checks) {
  std::vector<size_t> Origins;
  for (const Check &C : Checks) {
    const MDNode *Tag = C.At->getMetadata(OriginTag);
    Origins.push_back(
        Tag ? mdconst::extract<ConstantInt>(Tag->getOperand(0))->getZExtValue()
            : 0);
  }
  for (const Check &C : Checks)
    C.At->setMetadata(OriginTag, nullptr);
  return Origins;
}

} // namespace

void rotateLumpyLoops(Function &F, FunctionChecks &Described, unsigned Variants,
                      FunctionAnalysisManager &FAM) {
  if (Described.LumpyLoops.empty() || F.hasOptNone() || F.hasOptSize())
    return;
  std::vector<Check> Checks = findChecks(F);
  tagOrigins(Checks);
  auto &Loops = FAM.getResult<LoopAnalysis>(F);
  SmallPtrSet<const Loop *, 4> Lumpy;
  for (auto [C, Weighted] : zip_equal(Checks, Described.Estimated))
    if (is_contained(Described.LumpyLoops, Weighted.Loop))
      Lumpy.insert(Loops.getLoopFor(C.Head));
  // Inner loops come first: unrolling may dissolve a loop, and those within it.
  SmallVector<Loop *> Chosen = Loops.getLoopsInPreorder();
  erase_if(Chosen, [&](const Loop *L) { return !Lumpy.contains(L); });
  for (Loop *L : reverse(Chosen))
    if (mayUnroll(*L, Variants))
      unroll(*L, Variants, FAM);
  FAM.invalidate(F, PreservedAnalyses::none());

  std::vector<size_t> Origins = takeOrigins(findChecks(F));
  std::vector<unsigned> Copies(Checks.size()), Turns(Checks.size());
  for (size_t Origin : Origins)
    ++Copies[Origin];
  FunctionChecks After;
  After.Key = Described.Key;
  for (size_t Origin : Origins) {
    After.Owner.push_back((Described.Owner[Origin] + Turns[Origin]++) %
                          Variants);
    After.Estimated.push_back(Described.Estimated[Origin]);
    After.Estimated.back().Weight /= Copies[Origin];
    After.Measured.push_back(Described.Measured[Origin]);
    After.Measured.back().Weight /= Copies[Origin];
  }
  Described = std::move(After);
}

} // namespace mvx::checks
