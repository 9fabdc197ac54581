//===- Prepare.cpp - The last changes to IR before instruction selection --===//
//
// The stock lowering of a dynamic alloca subtracts from SP. Here it becomes
// plain arithmetic that takes over the linkage area and parks SP further up:
//
//     object = alignUp(SP - linkage, its alignment)
//     SP     = alignUp(object + size + linkage, 16)
//
//===----------------------------------------------------------------------===//

#include "llvm-passes/ReverseStack/Crossing.h"
#include "llvm-passes/ReverseStack/FrameAllocator.h"
#include "llvm-passes/ReverseStack/Passes.h"
#include "llvm-passes/X86/Assembly.h"
#include "llvm-passes/X86/Machine.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace mvx {

/// Takes the place of "probe-stack", on which stock code probes downward.
static constexpr StringLiteral ProbeAttribute = "mvx-probe-stack";

int64_t probeInterval(const Function &F) {
  if (!F.hasFnAttribute(ProbeAttribute))
    return 0;
  return static_cast<int64_t>(std::max<uint64_t>(
      F.getFnAttributeAsParsedInteger("stack-probe-size", 4096),
      MVX_STACK_ALIGN));
}

/// Half the least guard, which leaves the rest for spills and linkage.
static constexpr uint64_t LargeFrameSize = MVX_LEAST_GUARD_SIZE / 2;

static bool mayStepOverGuard(const Function &F) {
  const DataLayout &Layout = F.getDataLayout();
  uint64_t Size = 0;
  for (const Instruction &I : instructions(F)) {
    if (const auto *Alloca = dyn_cast<AllocaInst>(&I)) {
      if (!Alloca->isStaticAlloca())
        return true;
      Size += *Alloca->getAllocationSize(Layout) + Alloca->getAlign().value();
    } else if (const auto *Call = dyn_cast<CallBase>(&I)) {
      for (unsigned N = 0; N != Call->arg_size(); ++N)
        if (Type *Copied = Call->getParamByValType(N))
          Size += Layout.getTypeAllocSize(Copied);
    }
  }
  return Size >= LargeFrameSize;
}

static bool readsVariableArguments(const Function &F) {
  return F.isVarArg() && any_of(instructions(F), [](const Instruction &I) {
           const auto *Call = dyn_cast<CallInst>(&I);
           return Call && (isa<VAStartInst>(Call) || Call->isMustTailCall());
         });
}

/// Arguments start at the parked SP, so the widest of them decides its
/// alignment.
static Align alignmentOfArguments(const Function &F) {
  Align Widest(std::max<unsigned>(MVX_STACK_ALIGN,
                                  F.getParent()->getOverrideStackAlignment()));
  for (const Instruction &I : instructions(F))
    if (const auto *Call = dyn_cast<CallBase>(&I))
      for (const Use &Argument : Call->args()) {
        if (Call->isByValArgument(Argument.getOperandNo()))
          Widest = std::max(
              Widest,
              Call->getParamAlign(Argument.getOperandNo()).valueOrOne());
        else if (Argument->getType()->isVectorTy())
          Widest = std::max(
              Widest, F.getDataLayout().getABITypeAlign(Argument->getType()));
      }
  return Widest;
}

static void growUpward(AllocaInst &Alloca, Align SPAlignment) {
  const DataLayout &Layout = Alloca.getDataLayout();
  IRBuilder<> Build(&Alloca);
  Type *Word = Layout.getIntPtrType(Alloca.getType());
  auto Number = [&](int64_t Value) {
    return ConstantInt::getSigned(Word, Value);
  };
  // The AND comes last, so that the result reaches SP by a plain copy.
  auto AddAndAlign = [&](Value *Address, int64_t Amount, Align Alignment) {
    auto Mask = static_cast<int64_t>(Alignment.value()) - 1;
    return Build.CreateAnd(Build.CreateAdd(Address, Number(Amount + Mask)),
                           Number(~Mask));
  };
  int64_t Linkage = linkageSize(Layout.getPointerSize());

  Value *Size = Build.CreateMul(
      Build.CreateZExtOrTrunc(Alloca.getArraySize(), Word),
      ConstantInt::get(Word,
                       Layout.getTypeAllocSize(Alloca.getAllocatedType())));
  Value *OldSP = Build.CreatePtrToInt(Build.CreateStackSave(), Word);
  Value *Object = AddAndAlign(
      OldSP, -Linkage, std::max(Alloca.getAlign(), Align(MVX_STACK_ALIGN)));
  Value *NewSP =
      AddAndAlign(Build.CreateAdd(Object, Size), Linkage, SPAlignment);
  if (int64_t Interval = probeInterval(*Alloca.getFunction()))
    x86::probeUpward(Build, OldSP, Build.CreateSub(NewSP, OldSP), Interval);
  Build.CreateStackRestore(Build.CreateIntToPtr(NewSP, Alloca.getType()));

  for (User *Use : make_early_inc_range(Alloca.users()))
    if (auto *Marker = dyn_cast<LifetimeIntrinsic>(Use))
      Marker->eraseFromParent();
  Alloca.replaceAllUsesWith(Build.CreateIntToPtr(Object, Alloca.getType()));

  // What remains allocates nothing. It tells the target that SP moves, so that
  // it keeps a frame pointer; the freeze keeps it from counting as static.
  Alloca.setOperand(0, Build.CreateFreeze(Number(0)));
  Alloca.setAlignment(Align(1));
}

/// Stock LLVM disagrees with itself on what an i386 stdcall or fastcall
/// function pops: callers round the size up to the alignment of the widest
/// argument on the stack, and callees do not.
static bool popsUncertainAmount(const CallInst &Call) {
  if (Call.isMustTailCall() || Call.getDataLayout().getPointerSize() != 4 ||
      !is_contained({CallingConv::X86_StdCall, CallingConv::X86_FastCall,
                     CallingConv::X86_ThisCall, CallingConv::X86_VectorCall},
                    Call.getCallingConv()))
    return false;
  return any_of(Call.args(), [&](const Use &Argument) {
    if (Call.isByValArgument(Argument.getOperandNo()))
      return Call.getParamAlign(Argument.getOperandNo()).valueOrOne() > 4;
    return Call.getDataLayout().getABITypeAlign(Argument->getType()) > 4;
  });
}

/// Puts SP back after \p Call, wherever that leaves it. The empty alloca makes
/// the target reach the saved value, if it is spilled, without using SP.
static void restoreSPAfter(CallInst &Call) {
  IRBuilder<> Build(&Call);
  Build.CreateAlloca(Build.getInt8Ty(), Build.CreateFreeze(Build.getInt32(0)));
  Value *Saved = Build.CreateStackSave();
  Call.setTailCall(false);
  Build.SetInsertPoint(Call.getNextNode());
  Build.CreateStackRestore(Saved);
}

namespace {

class PrepareFunctions : public FunctionPass {
public:
  explicit PrepareFunctions(const TargetMachine &TM)
      : FunctionPass(ID), TM(TM) {}

  StringRef getPassName() const override { return "mvx: prepare upward IR"; }

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.setPreservesAll();
  }

  bool doInitialization(Module &M) override {
    markAsGenerated(M);
    if (crossingRequested())
      prepareCrossing(M, TM);
    return true;
  }

  bool runOnFunction(Function &F) override;

private:
  void setAttributes(Function &F) const;

  static inline char ID;
  const TargetMachine &TM;
};

} // namespace

void PrepareFunctions::setAttributes(Function &F) const {
  Attribute Old = F.getFnAttribute("target-features");
  StringRef Features =
      Old.isValid() ? Old.getValueAsString() : TM.getTargetFeatureString();
  F.addFnAttr(
      "target-features",
      (Features + (Features.empty() ? "" : ",") + x86::KeepLEAFeature).str());

  if (F.hasFnAttribute("probe-stack")) {
    F.removeFnAttr("probe-stack");
    F.addFnAttr(ProbeAttribute);
  } else if (mayStepOverGuard(F)) {
    F.addFnAttr(ProbeAttribute);
    F.addFnAttr("stack-probe-size", utostr(LargeFrameSize));
  }
  // In a realigned frame the target reaches arguments from FP and locals from
  // SP, which is what a frame above arguments of unknown size needs.
  if (readsVariableArguments(F)) {
    F.removeFnAttr("no-realign-stack");
    F.addFnAttr("stackrealign");
  }
}

bool PrepareFunctions::runOnFunction(Function &F) {
  setAttributes(F);
  if (crossingRequested())
    prepareCrossing(F);

  SmallVector<AllocaInst *> Dynamic;
  SmallVector<CallInst *> Uncertain;
  for (Instruction &I : instructions(F)) {
    if (auto *Alloca = dyn_cast<AllocaInst>(&I)) {
      if (!Alloca->isStaticAlloca())
        Dynamic.push_back(Alloca);
    } else if (auto *Call = dyn_cast<CallBase>(&I)) {
      if (auto *Assembly = dyn_cast<InlineAsm>(Call->getCalledOperand()))
        if (Assembly->getAsmString().contains(MVX_UPWARD_ASM_TAG))
          F.addFnAttr(PortedAssemblyAttribute);
      if (isa<CallInst>(Call) && popsUncertainAmount(cast<CallInst>(*Call)))
        Uncertain.push_back(cast<CallInst>(Call));
    }
  }
  for (CallInst *Call : Uncertain)
    restoreSPAfter(*Call);
  if (Dynamic.empty())
    return true;
  Align SPAlignment = alignmentOfArguments(F);
  for (AllocaInst *Alloca : Dynamic)
    growUpward(*Alloca, SPAlignment);
  return true;
}

Pass *createPrepareFunctions(const TargetMachine &TM) {
  return new PrepareFunctions(TM);
}

} // namespace mvx
