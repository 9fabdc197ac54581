//===- PrepareCrossing.cpp - What --libc=system needs of the IR -----------===//

#include "llvm-passes/ReverseStack/Crossing.h"

#include "llvm-passes/ReverseStack/Diagnostics.h"
#include "llvm-passes/X86/Calls.h"
#include "runtime/abi/upward.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Mangler.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace mvx {

static constexpr StringLiteral EntryAttribute = "mvx-entry";

EntryKind entryOf(const Function &F) {
  return static_cast<EntryKind>(F.getFnAttributeAsParsedInteger(
      EntryAttribute, static_cast<uint64_t>(EntryKind::Always)));
}

/// Without builtins, clang does not know the names.
bool returnsTwice(const Function &F) {
  StringRef Name = GlobalValue::dropLLVMManglingEscape(F.getName()).ltrim('_');
  return F.isDeclaration() && (F.hasFnAttribute(Attribute::ReturnsTwice) ||
                               is_contained({"setjmp", "sigsetjmp", "vfork",
                                             "getcontext", "swapcontext"},
                                            Name));
}

std::string quoteSymbol(StringRef Name) {
  std::string Text = "\"";
  for (char C : Name)
    Text += C == '"' || C == '\\' ? std::string{'\\', C} : std::string(1, C);
  return Text + '"';
}

static std::string symbolOf(const GlobalValue &Value) {
  SmallString<64> Name;
  Mangler().getNameWithPrefix(Name, &Value, /*CannotUsePrivateLabel=*/false);
  return Name.str().str();
}

std::string finderOf(const GlobalValue &Variable) {
  return ".Lmvx.find." + symbolOf(Variable);
}

/// When glibc cancels a thread, it runs a handler of pthread_cleanup_push once
/// the unwinder is above the handler's setjmp on the downward stack. So the
/// function must have a frame there, or its callers would be unwound first.
static bool pushesCleanup(const Function &F) {
  return any_of(instructions(F), [](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    return Call && Call->getCalledOperand()->getName().starts_with(
                       "__pthread_register_cancel");
  });
}

static EntryKind chooseEntry(const Function &F) {
  if (F.hasFnAttribute(Attribute::Naked) || pushesCleanup(F))
    return EntryKind::Always;
  bool MayBeNamed =
      StringRef(F.getParent()->getModuleInlineAsm()).contains(F.getName());
  return F.hasLocalLinkage() && !F.hasAddressTaken() && !MayBeNamed
             ? EntryKind::None
             : EntryKind::Skipped;
}

void prepareCrossing(Module &M, const TargetMachine &TM) {
  if (TM.getCodeModel() == CodeModel::Large)
    M.getContext().emitError(refusal("-mcmodel=large with --libc=system"));
  for (Function &F : M) {
    // mvx-ld makes calls skip the PLT anyway.
    F.removeFnAttr(Attribute::NonLazyBind);
    if (!F.isDeclarationForLinker())
      F.addFnAttr(EntryAttribute,
                  std::to_string(static_cast<int>(chooseEntry(F))));
  }

  for (GlobalValue &Value : M.global_values()) {
    if (!Value.isThreadLocal() || Value.use_empty() || TM.useEmulatedTLS())
      continue;
    if (!Value.hasName())
      Value.setName("mvx.tls");
    TLSModel::Model Model = TM.getTLSModel(&Value);
    if (Model == TLSModel::GeneralDynamic || Model == TLSModel::LocalDynamic)
      M.appendModuleInlineAsm(x86::threadLocalFinder(
          quoteSymbol(finderOf(Value)), quoteSymbol(symbolOf(Value)),
          Model == TLSModel::LocalDynamic));
  }
}

/// A downward caller's variable arguments have stayed on its own stack, as far
/// from its entry's frame pointer as ours would be from our own.
static void followArgumentsDown(VAStartInst &Start) {
  IRBuilder<> Build(Start.getNextNode());
  Type *Word = Build.getInt64Ty(), *Pointer = Build.getPtrTy();
  Value *Frame = Build.CreateIntrinsic(Intrinsic::frameaddress, {Pointer},
                                       {Build.getInt32(0)});
  Value *Code = Build.CreateLoad(
      Pointer, Build.CreateConstGEP1_32(Word, Frame, 1), /*isVolatile=*/true);
  Value *IsEntry =
      Build.CreateICmpEQ(Build.CreateAlignedLoad(Word, Code, Align(1)),
                         Build.getInt64(MVX_WIDE_CALL_OPCODE));
  Value *Real = Build.CreateSelect(
      IsEntry, Build.CreateLoad(Pointer, Frame, /*isVolatile=*/true), Frame);

  // The Windows convention's list is one pointer, which first passes over the
  // four words where the prologue has stored the registers.
  bool IsWindows = Start.getFunction()->getCallingConv() == CallingConv::Win64;
  for (unsigned Slot = 2; IsWindows && Slot < 6; ++Slot)
    Build.CreateStore(
        Build.CreateLoad(Word, Build.CreateConstGEP1_32(Word, Frame, Slot),
                         /*isVolatile=*/true),
        Build.CreateConstGEP1_32(Word, Real, Slot), /*isVolatile=*/true);
  Value *Field =
      Build.CreateConstGEP1_32(Word, Start.getArgList(), IsWindows ? 0 : 1);
  Value *Distance = Build.CreateSub(Build.CreatePtrToInt(Real, Word),
                                    Build.CreatePtrToInt(Frame, Word));
  Build.CreateStore(Build.CreateAdd(Build.CreateLoad(Word, Field), Distance),
                    Field);
}

void prepareCrossing(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    auto *Call = dyn_cast<CallInst>(&I);
    if (!Call)
      continue;
    const auto *Callee = dyn_cast<Function>(Call->getCalledOperand());
    if (auto *Start = dyn_cast<VAStartInst>(Call))
      followArgumentsDown(*Start);
    else if (Call->getIntrinsicID() == Intrinsic::eh_sjlj_longjmp)
      x86::announceLongJump(*Call);
    else if (Callee && returnsTwice(*Callee))
      Call->setTailCallKind(CallInst::TCK_NoTail);
  }
}

} // namespace mvx
