//===- Order.cpp - Brackets round atomic operations -----------------------===//
//
// Under the monitor, followers do atomic operations in the leader's order. This
// pass makes each one
//
//     End = null;
//     if (*Switch)
//       again: End = begin(address, size);
//     the operation;
//     if (End && End()) goto again;
//
// It runs first, so that every variant gets the same operations whatever is
// optimised later, and the operation stays for a sanitizer to check.
//
// No library is needed: each module has a copy of `begin`, and the linker keeps
// one. Its first call looks for the monitor, and points Switch at
// mvx_process.ordering or at a zero.
//
//===----------------------------------------------------------------------===//

#include "llvm-passes/Order/Order.h"

#include "llvm-passes/Order/Operations.h"
#include "runtime/abi/agent.h"
#include "runtime/abi/order.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;

namespace mvx::order {

static cl::opt<bool>
    OrderAtomics("mvx-order-atomics",
                 cl::desc("Let the monitor order atomic operations"));

static cl::opt<bool> OrderVolatile(
    "mvx-order-volatile",
    cl::desc("For the C library: take volatile accesses to be atomic"));

namespace {

/// Builds code that the sanitizers leave alone.
class Builder : public IRBuilder<ConstantFolder, IRBuilderCallbackInserter> {
public:
  explicit Builder(BasicBlock *Block)
      : IRBuilder(Block->getContext(), ConstantFolder(),
                  IRBuilderCallbackInserter(
                      [](Instruction *I) { I->setNoSanitizeMetadata(); })) {
    SetInsertPoint(Block);
  }

  void branchRarely(Value *NotZero, BasicBlock *Rare, BasicBlock *Usual) {
    CreateCondBr(CreateIsNotNull(NotZero), Rare, Usual,
                 MDBuilder(Context).createUnlikelyBranchWeights());
  }

  CallInst *call(Type *Result, Value *Callee, ArrayRef<Value *> Arguments) {
    SmallVector<Type *> Types;
    for (Value *Argument : Arguments)
      Types.push_back(Argument->getType());
    return CreateCall(FunctionType::get(Result, Types, false), Callee,
                      Arguments);
  }

  Value *offset(Value *Base, int64_t Bytes) {
    return CreatePtrAdd(Base, ConstantInt::getSigned(getInt32Ty(), Bytes));
  }
};

class Bracketer {
public:
  explicit Bracketer(Module &M);
  void trackRuns(Function &F);
  void bracket(const Operation &Op);

private:
  GlobalVariable *defineVariable(StringRef Name, Constant *Value);
  void share(GlobalObject &Object);
  Value *weakFunction(StringRef Name, Type *Result, ArrayRef<Type *> Types);
  void defineBegin();
  Value *sizeOf(const Operation &Op, Builder &Build);

  Module &M;
  LLVMContext &Context;
  PointerType *Ptr;
  IntegerType *Int, *Word;
  GlobalVariable *Switch, *Unknown, *Off;
  Function *Begin;
  /// For each function with volatile stores: MVX_ORDER_IN_RUN, or 0.
  DenseMap<Function *, AllocaInst *> Runs;
};

} // namespace

Bracketer::Bracketer(Module &M)
    : M(M), Context(M.getContext()), Ptr(PointerType::getUnqual(Context)),
      Int(Type::getInt32Ty(Context)),
      Word(M.getDataLayout().getIntPtrType(Context)) {
  Unknown = defineVariable("unknown", ConstantInt::get(Int, 1));
  Off = defineVariable("off", ConstantInt::get(Int, 0));
  Switch = defineVariable("switch", Unknown);
  defineBegin();
}

void Bracketer::share(GlobalObject &Object) {
  Object.setVisibility(GlobalValue::HiddenVisibility);
  Object.setComdat(M.getOrInsertComdat(Object.getName()));
}

GlobalVariable *Bracketer::defineVariable(StringRef Name, Constant *Value) {
  auto *Variable = new GlobalVariable(M, Value->getType(), false,
                                      GlobalValue::LinkOnceODRLinkage, Value,
                                      MVX_ORDER_SYMBOL_PREFIX + Name);
  share(*Variable);
  GlobalValue::SanitizerMetadata Exempt;
  Exempt.NoAddress = true;
  Variable->setSanitizerMetadata(Exempt);
  return Variable;
}

/// A program without a C library must link too.
Value *Bracketer::weakFunction(StringRef Name, Type *Result,
                               ArrayRef<Type *> Types) {
  if (GlobalValue *Known = M.getNamedValue(Name))
    return Known;
  return Function::Create(FunctionType::get(Result, Types, false),
                          GlobalValue::ExternalWeakLinkage, Name, M);
}

void Bracketer::defineBegin() {
  Begin = Function::createWithDefaultAttr(
      FunctionType::get(Ptr, {Ptr, Word}, false),
      GlobalValue::LinkOnceODRLinkage, 0, MVX_ORDER_SYMBOL_PREFIX "begin", &M);
  share(*Begin);
  // A signal's handler may run inside, and may cancel the thread.
  Begin->setUWTableKind(UWTableKind::Default);
  for (Attribute::AttrKind Kind : {Attribute::NoInline, Attribute::NoProfile,
                                   Attribute::DisableSanitizerInstrumentation})
    Begin->addFnAttr(Kind);
  auto Block = [&](StringRef Name) {
    return BasicBlock::Create(Context, Name, Begin);
  };
  BasicBlock *Entry = Block("entry"), *Search = Block("search"),
             *Ask = Block("ask"), *Check = Block("check"),
             *Found = Block("found"), *Absent = Block("absent"),
             *Known = Block("known"), *On = Block("on"),
             *Enter = Block("enter"), *Skip = Block("skip");

  Builder Build(Entry);
  Build.CreateCondBr(Build.CreateICmpEQ(Build.CreateLoad(Ptr, Switch), Unknown),
                     Search, Known);

  Build.SetInsertPoint(Search);
  Value *GetAuxval = weakFunction("getauxval", Word, {Word});
  Value *FindErrno = weakFunction("__errno_location", Ptr, {});
  Build.CreateCondBr(Build.CreateAnd(Build.CreateIsNotNull(GetAuxval),
                                     Build.CreateIsNotNull(FindErrno)),
                     Ask, Absent);

  Build.SetInsertPoint(Ask);
  Value *Errno = Build.call(Ptr, FindErrno, {});
  Value *Saved = Build.CreateLoad(Int, Errno);
  Value *Process = Build.CreateIntToPtr(
      Build.call(Word, GetAuxval, ConstantInt::get(Word, MVX_AT_PROCESS)), Ptr);
  Build.CreateStore(Saved, Errno);
  Build.CreateCondBr(Build.CreateIsNull(Process), Absent, Check);

  Build.SetInsertPoint(Check);
  Value *Version = Build.CreateLoad(
      Int, Build.offset(Process, offsetof(mvx_process, version)));
  Build.CreateCondBr(
      Build.CreateICmpEQ(Version, Build.getInt32(MVX_AGENT_VERSION)), Found,
      Absent);

  constexpr int64_t OrderingAt = offsetof(mvx_process, ordering);
  constexpr int64_t EntryAt = offsetof(mvx_process, order_begin);
  Build.SetInsertPoint(Found);
  Build.CreateStore(Build.offset(Process, OrderingAt), Switch);
  Build.CreateBr(Known);

  Build.SetInsertPoint(Absent);
  Build.CreateStore(Off, Switch);
  Build.CreateBr(Skip);

  Build.SetInsertPoint(Known);
  Value *Ordering = Build.CreateLoad(Ptr, Switch);
  Build.CreateCondBr(Build.CreateIsNull(Build.CreateLoad(Int, Ordering)), Skip,
                     On);

  Build.SetInsertPoint(On);
  Value *Target =
      Build.CreateLoad(Ptr, Build.offset(Ordering, EntryAt - OrderingAt));
  Build.CreateCondBr(Build.CreateIsNull(Target), Skip, Enter);

  Build.SetInsertPoint(Enter);
  Build.CreateRet(
      Build.call(Ptr, Target, {Begin->getArg(0), Begin->getArg(1)}));

  Build.SetInsertPoint(Skip);
  Build.CreateRet(ConstantPointerNull::get(Ptr));
}

void Bracketer::trackRuns(Function &F) {
  AllocaInst *&Run = Runs[&F];
  if (Run)
    return;
  SmallVector<Instruction *> Writers;
  for (Instruction &I : instructions(F))
    if (mayStoreToShared(I) && !I.isEHPad())
      Writers.push_back(&I);
  Builder Build(&F.getEntryBlock());
  Build.SetInsertPoint(F.getEntryBlock().begin());
  Run = Build.CreateAlloca(Word, nullptr, "order.run");
  Build.SetInsertPoint(F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Build.CreateStore(ConstantInt::get(Word, 0), Run);
  for (Instruction *Writer : Writers) {
    bool IsVolatile = isa<StoreInst>(Writer) && Writer->isVolatile();
    Build.SetInsertPoint(IsVolatile ? Writer->getNextNode() : Writer);
    Build.CreateStore(ConstantInt::get(Word, IsVolatile ? MVX_ORDER_IN_RUN : 0),
                      Run);
  }
}

Value *Bracketer::sizeOf(const Operation &Op, Builder &Build) {
  if (Op.Kind == Operation::VolatileStore)
    return Build.CreateOr(Build.CreateLoad(Word, Runs[Op.At->getFunction()]),
                          Op.Size | MVX_ORDER_VOLATILE);
  if (Op.Kind == Operation::Flag)
    return ConstantInt::get(Word, MVX_ORDER_FLAG);
  return ConstantInt::get(
      Word, Op.Kind == Operation::Barrier ? MVX_ORDER_BARRIER : Op.Size);
}

void Bracketer::bracket(const Operation &Op) {
  BasicBlock *Head = Op.At->getParent();
  BasicBlock *Body = Head->splitBasicBlock(Op.At, "order.operate");
  BasicBlock *Tail = Body->splitBasicBlock(Op.At->getNextNode(), "order.done");
  Head->getTerminator()->eraseFromParent();
  Body->getTerminator()->eraseFromParent();
  auto Block = [&](StringRef Name, BasicBlock *Before) {
    return BasicBlock::Create(Context, Name, Head->getParent(), Before);
  };
  BasicBlock *Open = Block("order.begin", Body);
  BasicBlock *Close = Block("order.end", Tail);
  BasicBlock *Repeat = Block("order.repeat", Tail);

  Builder Build(Head);
  Build.SetCurrentDebugLocation(Op.At->getDebugLoc());
  Value *Original = nullptr;
  if (Op.Expected)
    Original = Build.CreateAlignedLoad(Build.getIntNTy(8 * Op.Size),
                                       Op.Expected, Align(1));
  Build.branchRarely(Build.CreateLoad(Int, Build.CreateLoad(Ptr, Switch)), Open,
                     Body);

  Build.SetInsertPoint(Open);
  Constant *Null = ConstantPointerNull::get(Ptr);
  Value *Address = Op.Address ? Op.Address : Null;
  Value *Opened = Build.call(
      Ptr, Begin, {Build.CreateAddrSpaceCast(Address, Ptr), sizeOf(Op, Build)});
  Build.CreateBr(Body);

  Build.SetInsertPoint(Op.At);
  PHINode *End = Build.CreatePHI(Ptr, 2);
  End->addIncoming(Null, Head);
  End->addIncoming(Opened, Open);
  Build.SetInsertPoint(Body);
  Build.branchRarely(End, Close, Tail);

  Build.SetInsertPoint(Close);
  CallInst *Again = Build.call(Int, End, {});
  Again->setDoesNotThrow();
  Build.branchRarely(Again, Repeat, Tail);

  Build.SetInsertPoint(Repeat);
  if (Original)
    Build.CreateAlignedStore(Original, Op.Expected, Align(1));
  Build.CreateBr(Open);
}

/// libstdc++'s barrier starts its search for a free slot at a hash of the
/// thread's ID, which is an address. Any start will do, and with the same one
/// all variants make the same atomic operations.
static void fixBarrierSlots(Module &M) {
  Function *Hash = M.getFunction("_ZNKSt4hashINSt6thread2idEEclERKS1_");
  if (!Hash)
    return;
  for (User *Next : Hash->users())
    if (auto *Call = dyn_cast<CallBase>(Next);
        Call && Call->getFunction()->getName().contains("St14__tree_barrier"))
      Call->replaceAllUsesWith(Constant::getNullValue(Call->getType()));
}

namespace {
struct OrderPass : PassInfoMixin<OrderPass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    // Bitcode may be compiled a second time.
    if (M.getNamedValue(MVX_ORDER_SYMBOL_PREFIX "switch"))
      return PreservedAnalyses::all();
    SmallVector<Operation> Operations;
    for (Function &F : M)
      if (!F.hasFnAttribute(Attribute::Naked))
        for (Instruction &I : instructions(F))
          if (std::optional<Operation> Found = classify(I, OrderVolatile);
              Found && (!OrderVolatile || Found->Kind == Operation::Atomic))
            Operations.push_back(*Found);
    if (Operations.empty())
      return PreservedAnalyses::all();
    fixBarrierSlots(M);
    Bracketer Rewriter(M);
    for (const Operation &Op : Operations)
      if (Op.Kind == Operation::VolatileStore)
        Rewriter.trackRuns(*Op.At->getFunction());
    for (const Operation &Op : Operations)
      Rewriter.bracket(Op);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};
} // namespace

void registerPasses(PassBuilder &Builder) {
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, ModulePassManager &Passes, auto) {
        if (Name != "mvx-order")
          return false;
        Passes.addPass(OrderPass());
        return true;
      });
  Builder.registerPipelineStartEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel) {
        if (OrderAtomics)
          Passes.addPass(OrderPass());
      });
}

} // namespace mvx::order
