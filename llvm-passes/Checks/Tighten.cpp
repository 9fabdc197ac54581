//===- Tighten.cpp - Makes the ASan checks that a variant keeps cheaper ---===//

#include "llvm-passes/Checks/Tighten.h"

#include "llvm-passes/Checks/Find.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mvx::checks {
namespace {

/// The same value, in a way that the code generator cannot see through. It
/// would otherwise merge the fresh computation with the old one.
Value *disguise(Value *V, IRBuilder<> &B) {
  auto *Type = FunctionType::get(V->getType(), V->getType(), false);
  CallInst *Call = B.CreateCall(
      InlineAsm::get(Type, "", "=r,0", /*hasSideEffects=*/false), V);
  Call->setDoesNotAccessMemory();
  Call->setDoesNotThrow();
  return Call;
}

/// Whether the accesses through \p Element compute the address themselves, so
/// that its operands stay in registers and it does not.
bool foldsIntoAccesses(const GetElementPtrInst &Element) {
  return !isa<Constant>(Element.getPointerOperand()) &&
         all_of(Element.users(), [&](const User *U) {
           return isa<PtrToIntInst>(U) ||
                  getLoadStorePointerOperand(U) == &Element;
         });
}

Value *recomputeAddress(PtrToIntInst &Address, IRBuilder<> &B) {
  Value *Pointer = Address.getPointerOperand();
  auto *Element = dyn_cast<GetElementPtrInst>(Pointer);
  if (Element && foldsIntoAccesses(*Element)) {
    // The accesses only fold an address that nothing else uses.
    Address.setOperand(0, IRBuilder<>(&Address).Insert(Element->clone()));
    Instruction *Copy = Element->clone();
    Copy->dropPoisonGeneratingFlags();
    Copy->setOperand(0, disguise(Element->getPointerOperand(), B));
    Pointer = B.Insert(Copy);
  } else {
    Pointer = disguise(Pointer, B);
  }
  return B.CreatePtrToInt(Pointer, Address.getType());
}

void tighten(const Check &C) {
  Value *Shadow = nullptr, *Address = nullptr;
  ConstantInt *Scale = nullptr, *Offset = nullptr;
  BinaryOperator *Mapping = nullptr;
  BasicBlock *Cold = nullptr;
  if (!match(C.Head->getTerminator(),
             m_Br(m_SpecificICmp(ICmpInst::ICMP_NE, m_Value(Shadow), m_Zero()),
                  m_BasicBlock(Cold), m_SpecificBB(C.Next))) ||
      !match(Shadow, m_Load(m_IntToPtr(m_BinOp(Mapping)))) ||
      !match(Mapping, m_BinOp(m_LShr(m_Value(Address), m_ConstantInt(Scale)),
                              m_ConstantInt(Offset))) ||
      !isa<PtrToIntInst>(Address) || !Cold->getSinglePredecessor() ||
      C.Sink->getSinglePredecessor() != C.At->getParent())
    return;
  auto *Branch = cast<BranchInst>(C.At);
  if (Branch->getSuccessor(0) != C.Sink)
    return;

  FoldSingleEntryPHINodes(Cold);
  FoldSingleEntryPHINodes(C.Sink);
  auto IsCold = [&](const Use &U) {
    const BasicBlock *BB = cast<Instruction>(U.getUser())->getParent();
    return BB == Cold || BB == C.Sink;
  };
  IRBuilder<> B(&Cold->front());
  Value *FreshAddress = recomputeAddress(*cast<PtrToIntInst>(Address), B);
  Address->replaceUsesWithIf(FreshAddress, IsCold);
  if (Cold == C.Sink)
    return;

  Value *FreshShadow = B.CreateAlignedLoad(
      Shadow->getType(),
      B.CreateIntToPtr(B.CreateBinOp(Mapping->getOpcode(),
                                     B.CreateLShr(FreshAddress, Scale), Offset),
                       B.getPtrTy()),
      Align(1));
  Shadow->replaceUsesWithIf(FreshShadow, IsCold);
  // Another thread may have made the whole granule valid since the first load.
  BasicBlock *Confirm = SplitEdge(Cold, C.Sink);
  Instruction *Jump = Confirm->getTerminator();
  B.SetInsertPoint(Jump);
  B.CreateCondBr(B.CreateIsNotNull(FreshShadow), Jump->getSuccessor(0), C.Next);
  Jump->eraseFromParent();
  for (PHINode &Phi : C.Next->phis())
    Phi.addIncoming(Phi.getIncomingValueForBlock(Cold), Confirm);
}

} // namespace

void tightenASanChecks(Function &F) {
  for (const Check &C : findChecks(F))
    if (C.Sink && infoOf(C.What).Owner == Sanitizer::ASan)
      tighten(C);
}

} // namespace mvx::checks
