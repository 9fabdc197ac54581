//===- Cost.cpp - What checks cost, and how often they may run ------------===//

#include "llvm-passes/Checks/Cost.h"

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace mvx::checks {
namespace {

// Machine instructions on the path of a check that passes.
constexpr unsigned ASanCost = 4;
constexpr unsigned TightPointerCost = 4;
constexpr unsigned CheckingCallCost = 12;
constexpr unsigned MemoryBlockCost = 60;

/// Counts the instructions that serve only the check's branch and run as often.
unsigned sizeOfSlice(const Check &C, const LoopInfo &Loops) {
  SmallPtrSet<const User *, 16> Slice = {C.At};
  SmallVector<const Value *> Work(C.At->operand_values());
  unsigned Size = 1;
  while (!Work.empty()) {
    const auto *I = dyn_cast<Instruction>(Work.pop_back_val());
    if (!I || isa<PHINode>(I) || I->mayHaveSideEffects() ||
        Loops.getLoopFor(I->getParent()) != Loops.getLoopFor(C.Head))
      continue;
    bool ServesOthers = any_of(I->users(), [&](const User *U) {
      return !Slice.contains(U) && cast<Instruction>(U)->getParent() != C.Sink;
    });
    if (ServesOthers || !Slice.insert(I).second)
      continue;
    Size += !isa<CastInst, ExtractValueInst, FreezeInst>(I);
    append_range(Work, I->operand_values());
  }
  // A condition from elsewhere must still be tested before the jump.
  bool UsesFlags = C.What == Kind::IntegerOverflow && Size <= 2;
  return UsesFlags ? 1 : std::max(Size, 2U);
}

unsigned costOf(const Check &C, const LoopInfo &Loops) {
  if (!C.Sink)
    return C.What == Kind::MemoryBlock || C.What == Kind::String
               ? MemoryBlockCost
               : CheckingCallCost;
  if (infoOf(C.What).Owner == Sanitizer::ASan)
    return ASanCost;
  unsigned Size = sizeOfSlice(C, Loops);
  // Tighten.h shortens the usual form of this check, which has up to 7.
  if (C.What == Kind::PointerOverflow && Size <= 7)
    return std::min(Size, TightPointerCost);
  return Size;
}

/// Whether \p C's Next runs exactly when \p C has passed.
bool continuesRun(const Check &C) {
  return C.Sink && isa<BranchInst>(C.At) &&
         all_of(predecessors(C.Next), [&](const BasicBlock *BB) {
           return BB == C.Head || BB == C.At->getParent();
         });
}

} // namespace

std::vector<CheckShape> describeChecks(ArrayRef<Check> Checks,
                                       const LoopInfo &Loops) {
  DenseMap<const Loop *, unsigned> LoopNumbers = {{nullptr, 0}};
  DenseMap<const BasicBlock *, unsigned> RunOfBlock;
  unsigned Runs = 0;
  std::vector<CheckShape> Shapes;
  for (const Check &C : Checks) {
    auto [Known, IsNew] = RunOfBlock.try_emplace(C.Head, Runs);
    unsigned Run = Known->second;
    Runs += IsNew;
    if (continuesRun(C))
      RunOfBlock.try_emplace(C.Next, Run);
    unsigned LoopNumber =
        LoopNumbers.try_emplace(Loops.getLoopFor(C.Head), LoopNumbers.size())
            .first->second;
    Shapes.push_back({C.What, LoopNumber, Run, costOf(C, Loops)});
  }
  return Shapes;
}

WeightedFunction estimateWeights(ArrayRef<Check> Checks,
                                 ArrayRef<CheckShape> Shapes,
                                 const LoopInfo &Loops,
                                 const BlockFrequencyInfo &Frequencies) {
  // Static frequencies span many orders of magnitude and are often wrong. Taken
  // at their word, one check that looks hot would be balanced by hundreds that
  // look cold. So a loop counts four times its surroundings, and no block less
  // than a quarter of its loop.
  constexpr unsigned DeepestLoop = 3;
  constexpr double RarestBlock = 0.25;

  auto FrequencyOf = [&](const BasicBlock *BB) {
    return std::max(
        1.0, static_cast<double>(Frequencies.getBlockFreq(BB).getFrequency()));
  };
  WeightedFunction Weights;
  for (auto [C, Shape] : zip(Checks, Shapes)) {
    const Loop *L = Loops.getLoopFor(C.Head);
    const BasicBlock *Top =
        L ? L->getHeader() : &C.Head->getParent()->getEntryBlock();
    double Share =
        std::clamp(FrequencyOf(C.Head) / FrequencyOf(Top), RarestBlock, 1.0);
    unsigned Depth = std::min(Loops.getLoopDepth(C.Head), DeepestLoop);
    Weights.push_back({C.What, Shape.Loop, Shape.Run,
                       Shape.Cost * Share * (4U << (2 * Depth))});
  }
  return Weights;
}

} // namespace mvx::checks
