//===- Tighten.cpp - Makes the checks that a variant keeps cheaper --------===//

#include "llvm-passes/Checks/Tighten.h"

#include "llvm-passes/Checks/Find.h"

#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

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

void tightenASanCheck(const Check &C) {
  Value *Shadow = nullptr, *Address = nullptr;
  ConstantInt *Scale = nullptr, *Offset = nullptr;
  BinaryOperator *Mapping = nullptr;
  BasicBlock *Cold = nullptr;
  // The optimiser of a link turns the comparison round.
  auto ShadowIs = [&](ICmpInst::Predicate Test) {
    return m_SpecificICmp(Test, m_Value(Shadow), m_Zero());
  };
  if (!match(C.Head->getTerminator(),
             m_CombineOr(m_Br(ShadowIs(ICmpInst::ICMP_NE), m_BasicBlock(Cold),
                              m_SpecificBB(C.Next)),
                         m_Br(ShadowIs(ICmpInst::ICMP_EQ), m_SpecificBB(C.Next),
                              m_BasicBlock(Cold)))) ||
      !match(Shadow, m_Load(m_IntToPtr(m_BinOp(Mapping)))) ||
      !match(Mapping, m_BinOp(m_LShr(m_Value(Address), m_ConstantInt(Scale)),
                              m_ConstantInt(Offset))) ||
      !isa<PtrToIntInst>(Address) || !Cold->getSinglePredecessor() ||
      C.Sink->getSinglePredecessor() != C.At->getParent())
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

/// A report of overflow needs both operands, so x86 must copy the one that its
/// instruction overwrites. The report can get that one back from the result.
void tightenIntegerCheck(const Check &C) {
  WithOverflowInst *Operation = nullptr;
  if (!match(cast<BranchInst>(C.At)->getCondition(),
             m_ExtractValue<1>(m_WithOverflowInst(Operation))) ||
      Operation->getBinaryOp() == Instruction::Mul ||
      !C.Sink->getSinglePredecessor())
    return;
  Value *Left = Operation->getLHS(), *Right = Operation->getRHS();
  if (isa<Constant>(Left) || Left == Right)
    return;
  FoldSingleEntryPHINodes(C.Sink);
  IRBuilder<> B(&C.Sink->front());
  // Extracted in the cold block, the result would be computed a second time.
  Value *Result = IRBuilder<>(C.At).CreateExtractValue(Operation, 0);
  Value *Undone = Operation->getBinaryOp() == Instruction::Add
                      ? B.CreateSub(Result, Right)
                      : B.CreateAdd(Result, Right);
  Left->replaceUsesWithIf(Undone, [&](const Use &U) {
    return cast<Instruction>(U.getUser())->getParent() == C.Sink;
  });
}

/// UBSan's condition for pointer arithmetic is a small tree of comparisons.
constexpr unsigned DeepestCondition = 4;

Instruction *asLogic(Value *V, unsigned Depth) {
  bool IsLogic = Depth < DeepestCondition && V->getType()->isIntegerTy(1) &&
                 isa<ICmpInst, BinaryOperator, SelectInst>(V);
  return IsLogic ? cast<Instruction>(V) : nullptr;
}

Value *copyLogic(Value *V, IRBuilder<> &B, unsigned Depth = 0) {
  Instruction *Logic = asLogic(V, Depth);
  if (!Logic)
    return V;
  Instruction *Copy = Logic->clone();
  for (Use &Operand : Copy->operands())
    Operand = copyLogic(Operand, B, Depth + 1);
  return B.Insert(Copy);
}

/// Matches \p Address, which is an integer or a pointer, in either form.
auto m_Address(Value *Address) {
  return m_CombineOr(m_Specific(Address), m_PtrToInt(m_Specific(Address)));
}

/// A value that equals \p V whenever neither address is null.
Value *assumeNotNull(Value *V, Value *Base, Value *Result, unsigned Depth = 0) {
  Instruction *Logic = asLogic(V, Depth);
  if (!Logic)
    return V;
  CmpPredicate Test;
  if (match(V, m_ICmp(Test, m_CombineOr(m_Address(Base), m_Address(Result)),
                      m_Zero())) &&
      ICmpInst::isEquality(Test))
    return ConstantInt::getBool(V->getType(), Test == ICmpInst::ICMP_NE);
  SmallVector<Value *, 3> Operands;
  for (Value *Operand : Logic->operand_values())
    Operands.push_back(assumeNotNull(Operand, Base, Result, Depth + 1));
  Value *Simpler =
      simplifyInstructionWithOperands(Logic, Operands, Logic->getDataLayout());
  return Simpler ? Simpler : V;
}

/// Adding an unsigned offset is valid if the address does not wrap, and if base
/// and result are both null or both not. `Result > Base - 1` proves all that
/// for any base but null, which leaves the whole condition to cold code.
void tightenPointerCheck(const Check &C) {
  auto *Branch = cast<BranchInst>(C.At);
  auto *Report =
      dyn_cast_or_null<CallInst>(C.Sink->getTerminator()->getPrevNode());
  if (!Report || Report->arg_size() != 3)
    return;
  // The report's operands only suggest which values to try. It is the
  // simplification that shows the rewrite to be right.
  auto Operand = [&](unsigned Index) {
    Value *V = Report->getArgOperand(Index)->DoPHITranslation(C.Sink, C.Head);
    auto *Cast = dyn_cast<PtrToIntInst>(V);
    return Cast ? Cast->getPointerOperand() : V;
  };
  Value *Base = Operand(1), *Result = Operand(2);
  Value *Condition = Branch->getCondition();
  Type *Word = Report->getArgOperand(1)->getType();
  Value *Left = nullptr, *Right = nullptr;
  CmpPredicate Test;
  auto Passes = Branch->getSuccessor(0) == C.Next ? ICmpInst::ICMP_UGE
                                                  : ICmpInst::ICMP_ULT;
  Value *Rest = assumeNotNull(Condition, Base, Result);
  if (Rest == Condition ||
      !match(Rest,
             m_c_ICmp(Test, m_CombineAnd(m_Address(Result), m_Value(Left)),
                      m_CombineAnd(m_Address(Base), m_Value(Right)))) ||
      Test != Passes || Test.hasSameSign() ||
      C.At->getDataLayout().getTypeSizeInBits(Left->getType()) !=
          Word->getIntegerBitWidth())
    return;

  BasicBlock *Cold = SplitBlock(C.Head, Branch);
  IRBuilder<> B(Branch);
  Branch->setCondition(copyLogic(Condition, B));
  Instruction *Jump = C.Head->getTerminator();
  B.SetInsertPoint(Jump);
  Value *Limit = B.CreateSub(B.CreateBitOrPointerCast(Right, Word),
                             ConstantInt::get(Word, 1));
  B.CreateCondBr(B.CreateICmpUGT(B.CreateBitOrPointerCast(Left, Word), Limit),
                 C.Next, Cold,
                 MDBuilder(B.getContext()).createLikelyBranchWeights());
  Jump->eraseFromParent();
  for (PHINode &Phi : C.Next->phis())
    Phi.addIncoming(Phi.getIncomingValueForBlock(Cold), C.Head);
  RecursivelyDeleteTriviallyDeadInstructions(Condition);
}

} // namespace

void tightenChecks(Function &F) {
  if (F.hasOptNone() || F.hasOptSize())
    return;
  for (const Check &C : findChecks(F)) {
    if (!isa<BranchInst>(C.At))
      continue;
    if (C.What == Kind::Read || C.What == Kind::Write)
      tightenASanCheck(C);
    else if (C.What == Kind::IntegerOverflow)
      tightenIntegerCheck(C);
    else if (C.What == Kind::PointerOverflow)
      tightenPointerCheck(C);
  }
}

} // namespace mvx::checks
