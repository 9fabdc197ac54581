//===- Redundant.cpp - Spares accesses whose check cannot fail ------------===//

#include "llvm-passes/Checks/Redundant.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include <map>

using namespace llvm;

namespace mvx::checks {
namespace {

constexpr int64_t Granule = 8, WidestAccess = 16;
/// ASan leaves the rest of a block with more accesses unchecked.
constexpr size_t LongestBlock = 10'000;
/// Blocks times accesses, beyond which a function is left as it is.
constexpr uint64_t MostBits = 1 << 28;

struct Access {
  Value *Base;
  int64_t Offset, Size;
  Align Alignment;

  /// Otherwise ASan checks only the first and the last byte.
  bool isCheckedWhole() const {
    return Size <= WidestAccess && isPowerOf2_64(Size) &&
           Alignment.value() >= uint64_t(std::min(Size, Granule));
  }
};

std::optional<Access> accessOf(Instruction &I) {
  Value *Pointer = getLoadStorePointerOperand(&I);
  if (!Pointer || I.isVolatile() || I.isAtomic() ||
      I.hasMetadata(LLVMContext::MD_nosanitize) ||
      Pointer->getType()->getPointerAddressSpace() != 0)
    return std::nullopt;
  const DataLayout &Layout = I.getDataLayout();
  APInt Offset(Layout.getIndexTypeSizeInBits(Pointer->getType()), 0);
  Value *Base = Pointer->stripAndAccumulateConstantOffsets(
      Layout, Offset, /*AllowNonInbounds=*/true);
  Access Result{Base, Offset.getSExtValue(),
                int64_t(Layout.getTypeStoreSize(getLoadStoreType(&I))),
                getLoadStoreAlignment(&I)};
  return Result.isCheckedWhole() && isInt<32>(Result.Offset)
             ? std::optional(Result)
             : std::nullopt;
}

/// Whether \p I may poison memory, or let another thread's free() come first.
bool mayPoison(const Instruction &I) {
  if (const auto *Intrinsic = dyn_cast<IntrinsicInst>(&I))
    return I.isLifetimeStartOrEnd() ||
           (Intrinsic->mayWriteToMemory() && !isa<MemIntrinsic>(I) &&
            !Intrinsic->isAssumeLikeIntrinsic());
  return isa<CallBase, AllocaInst>(I) || I.isAtomic() || I.isVolatile();
}

/// Adds a load before \p L for each invariant one that its first round makes.
void checkInvariantsEarly(Loop &L, DominatorTree &Paths, LoopInfo &Loops) {
  if (any_of(L.blocks(), [](BasicBlock *BB) { return any_of(*BB, mayPoison); }))
    return;
  SmallVector<BasicBlock *> Ends;
  L.getExitingBlocks(Ends);
  L.getLoopLatches(Ends);
  for (BasicBlock *BB : to_vector(L.blocks())) {
    if (!all_of(Ends,
                [&](BasicBlock *End) { return Paths.dominates(BB, End); }))
      continue;
    for (Instruction &I : *BB) {
      std::optional<Access> A = isa<LoadInst>(I) ? accessOf(I) : std::nullopt;
      if (!A || !L.isLoopInvariant(A->Base) ||
          isa<AllocaInst, Constant>(A->Base))
        continue;
      BasicBlock *Before = L.getLoopPreheader();
      if (!Before)
        Before = InsertPreheaderForLoop(&L, &Paths, &Loops, nullptr, false);
      if (!Before)
        return;
      IRBuilder<> B(Before->getTerminator());
      B.SetCurrentDebugLocation(I.getDebugLoc());
      B.CreateAlignedLoad(
          I.getType(), B.CreateConstGEP1_64(B.getInt8Ty(), A->Base, A->Offset),
          A->Alignment);
    }
  }
}

/// Which ranges of bytes are known to be valid, as a bit for each.
class Knowledge {
public:
  explicit Knowledge(Function &F) : Order(&F) {
    for (BasicBlock *BB : Order)
      for (Instruction &I : *BB)
        if (std::optional<Access> A = accessOf(I))
          Ranges.try_emplace({A->Base, A->Offset, A->Size}, Ranges.size());
  }

  uint64_t size() const { return Ranges.size(); }

  void spareCovered() {
    for (bool Changed = true; Changed;) {
      Changed = false;
      for (BasicBlock *BB : Order) {
        BitVector Valid = atEnd(*BB, /*Spares=*/false);
        auto [Known, IsNew] = AtEnd.try_emplace(BB, Valid);
        Changed |= IsNew || std::exchange(Known->second, Valid) != Valid;
      }
    }
    for (BasicBlock *BB : Order)
      atEnd(*BB, /*Spares=*/true);
  }

private:
  bool isCovered(const Access &A, const BitVector &Valid) const {
    for (auto It = Ranges.lower_bound({A.Base, A.Offset - WidestAccess, 0});
         It != Ranges.end(); ++It) {
      auto [Base, Offset, Size] = It->first;
      // The valid bytes of a granule are always its first ones.
      int64_t Latest = A.Offset + (A.Alignment >= Granule ? Granule - 1 : 0);
      if (Base != A.Base || Offset > Latest)
        return false;
      if (Valid[It->second] && Offset + Size >= A.Offset + A.Size)
        return true;
    }
    return false;
  }

  BitVector atEnd(BasicBlock &BB, bool Spares) const {
    BitVector Valid(Ranges.size(), !BB.isEntryBlock());
    for (BasicBlock *Before : predecessors(&BB))
      if (auto Known = AtEnd.find(Before); Known != AtEnd.end())
        Valid &= Known->second;
    // ASan skips an access through a pointer that it has seen in this block,
    // even a wider one.
    SmallPtrSet<Value *, 16> Seen;
    for (Instruction &I : BB) {
      if (mayPoison(I))
        Valid.reset();
      if (isa<CallBase>(I) && !isa<IntrinsicInst>(I))
        Seen.clear();
      Value *Pointer = getLoadStorePointerOperand(&I);
      if (auto *Update = dyn_cast<AtomicRMWInst>(&I))
        Pointer = Update->getPointerOperand();
      else if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(&I))
        Pointer = Exchange->getPointerOperand();
      bool IsFirst = Pointer && Seen.insert(Pointer).second;
      std::optional<Access> A = accessOf(I);
      if (A && Spares && isCovered(*A, Valid))
        I.setNoSanitizeMetadata();
      if (A && IsFirst)
        Valid.set(Ranges.at({A->Base, A->Offset, A->Size}));
    }
    return Valid;
  }

  ReversePostOrderTraversal<Function *> Order;
  std::map<std::tuple<Value *, int64_t, int64_t>, unsigned> Ranges;
  DenseMap<BasicBlock *, BitVector> AtEnd;
};

} // namespace

PreservedAnalyses SpareRedundantPass::run(Function &F,
                                          FunctionAnalysisManager &FAM) {
  if (!F.hasFnAttribute(Attribute::SanitizeAddress) ||
      any_of(F, [](BasicBlock &BB) { return BB.size() > LongestBlock; }))
    return PreservedAnalyses::all();
  DominatorTree &Paths = FAM.getResult<DominatorTreeAnalysis>(F);
  LoopInfo &Loops = FAM.getResult<LoopAnalysis>(F);
  SmallVector<Loop *, 4> OuterFirst = Loops.getLoopsInPreorder();
  for (Loop *L : reverse(OuterFirst))
    checkInvariantsEarly(*L, Paths, Loops);
  if (Knowledge Known(F); Known.size() * F.size() <= MostBits)
    Known.spareCovered();
  return PreservedAnalyses::none();
}

} // namespace mvx::checks
