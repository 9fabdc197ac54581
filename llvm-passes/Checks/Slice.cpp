//===- Slice.cpp - Removes checks and all that served only them -----------===//

#include "llvm-passes/Checks/Slice.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace mvx::checks {
namespace {

/// The code generator expands copies up to this size in line.
constexpr uint64_t LargestInlineBlock = 128;

/// __asan_memcpy and its relatives both check and act, so the action must stay.
/// Plain memcpy would check again in ASan's interceptor. The C library's
/// fortified entry points lead to the same code and are not intercepted.
void uncheckMemoryBlock(CallInst &Call) {
  StringRef Operation = Call.getCalledFunction()->getName();
  Operation.consume_front("__asan_");
  Value *To = Call.getArgOperand(0);
  Value *From = Call.getArgOperand(1);
  Value *Size = Call.getArgOperand(2);
  IRBuilder<> B(&Call);

  auto *Fixed = dyn_cast<ConstantInt>(Size);
  if (!Fixed || Fixed->getValue().ugt(LargestInlineBlock)) {
    FunctionCallee Unchecked = Call.getModule()->getOrInsertFunction(
        ("__" + Operation + "_chk").str(), To->getType(), To->getType(),
        From->getType(), Size->getType(), Size->getType());
    // With a limit of -1, LLVM would turn the call back into a plain one.
    Value *NoLimit = ConstantInt::getSigned(Size->getType(), -2);
    B.CreateCall(Unchecked, {To, From, Size, NoLimit})->setDoesNotThrow();
  } else if (Operation == "memset") {
    B.CreateMemSet(To, B.CreateTrunc(From, B.getInt8Ty()), Size, Align(1));
  } else if (Operation == "memcpy") {
    B.CreateMemCpy(To, Align(1), From, Align(1), Size);
  } else {
    B.CreateMemMove(To, Align(1), From, Align(1), Size);
  }
  Call.replaceAllUsesWith(To);
}

void uncheckString(CallInst &Call) {
  Call.setCalledFunction(Call.getModule()->getOrInsertFunction(
      ("__mvx_unchecked_" + Call.getCalledFunction()->getName()).str(),
      Call.getFunctionType()));
}

void replaceWithJump(Instruction &Branch, BasicBlock *To) {
  IRBuilder<>(&Branch).CreateBr(To)->copyMetadata(Branch, LLVMContext::MD_loop);
  Branch.eraseFromParent();
}

void cutEdges(SwitchInst &Switch, const Check &C) {
  BasicBlock *BB = Switch.getParent();
  SwitchInstProfUpdateWrapper Weighted(Switch);
  for (auto Case = Switch.case_begin(); Case != Switch.case_end();) {
    if (Case->getCaseSuccessor() != C.Sink) {
      ++Case;
      continue;
    }
    C.Sink->removePredecessor(BB, /*KeepOneInputPHIs=*/true);
    Case = Weighted.removeCase(Case);
  }
  if (Switch.getDefaultDest() != C.Sink)
    return;
  // An unreachable default would become a jump past the end of a table.
  C.Sink->removePredecessor(BB, /*KeepOneInputPHIs=*/true);
  for (PHINode &Phi : C.Next->phis())
    Phi.addIncoming(Phi.getIncomingValueForBlock(BB), BB);
  Switch.setDefaultDest(C.Next);
}

void cut(const Check &C) {
  if (auto *Switch = dyn_cast<SwitchInst>(C.At)) {
    cutEdges(*Switch, C);
  } else if (C.Sink) {
    C.Sink->removePredecessor(C.At->getParent(), /*KeepOneInputPHIs=*/true);
    replaceWithJump(*C.At, C.Next);
  } else if (C.What == Kind::String) {
    uncheckString(*cast<CallInst>(C.At));
  } else {
    if (C.What == Kind::MemoryBlock)
      uncheckMemoryBlock(*cast<CallInst>(C.At));
    C.At->eraseFromParent();
  }
}

/// Removes the branch around a slow path that has become empty.
void skipEmptySlowPath(BasicBlock &Slow) {
  BasicBlock *Head = Slow.getSinglePredecessor();
  BasicBlock *Next = Slow.getSingleSuccessor();
  if (!Head || !Next || Slow.size() != 1 ||
      !isa<BranchInst>(Head->getTerminator()) ||
      !is_contained(successors(Head), Next))
    return;
  for (PHINode &Phi : Next->phis())
    if (Phi.getIncomingValueForBlock(Head) !=
        Phi.getIncomingValueForBlock(&Slow))
      return;
  replaceWithJump(*Head->getTerminator(), Next);
}

/// Deletes the instructions that have lost their last use since its creation.
/// Those that never had one, as is common at -O0, are the program's own.
class Sweeper {
public:
  explicit Sweeper(Function &F) : F(F) {
    for (BasicBlock &BB : F)
      for (Instruction &I : BB)
        if (!I.use_empty())
          Used.emplace_back(&I);
  }

  void sweep() {
    EliminateUnreachableBlocks(F, nullptr, /*KeepOneInputPHIs=*/true);
    for (Value *V : Used)
      if (V)
        RecursivelyDeleteTriviallyDeadInstructions(V);
  }

private:
  Function &F;
  std::vector<WeakVH> Used;
};

} // namespace

void removeChecks(Function &F, ArrayRef<Check> Checks) {
  Sweeper Dead(F);
  std::vector<WeakVH> SlowPaths;
  std::vector<WeakVH> Continuations;
  for (const Check &C : Checks) {
    if (C.Head != C.At->getParent())
      SlowPaths.emplace_back(C.At->getParent());
    if (C.Next)
      Continuations.emplace_back(C.Next);
    cut(C);
  }
  Dead.sweep();
  for (Value *Slow : SlowPaths)
    if (Slow)
      skipEmptySlowPath(*cast<BasicBlock>(Slow));
  Dead.sweep();
  // Instructions are selected block by block, so joined blocks get better code.
  for (Value *Next : Continuations)
    if (Next)
      MergeBlockIntoPredecessor(cast<BasicBlock>(Next));
}

} // namespace mvx::checks
