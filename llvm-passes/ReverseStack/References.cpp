//===- References.cpp - Addresses and calls in an upward frame ------------===//
//
// Stack arguments ascend from the parked SP, which is where stock code stores
// them, so most calls need nothing. Two kinds do. Where x86-cf-opt has turned
// the stores into pushes, SP first rises by what will be pushed. Where the
// callee pops its arguments, SP comes back down afterwards:
//
//     lea  8(%esp), %esp
//     push %ecx
//     push %eax                SP is parked again
//     call stdcall_function
//     lea  -8(%esp), %esp
//
//===----------------------------------------------------------------------===//

#include "llvm-passes/ReverseStack/Frame.h"

#include "llvm-passes/ReverseStack/Diagnostics.h"
#include "llvm-passes/ReverseStack/Passes.h"
#include "llvm-passes/X86/Machine.h"
#include "runtime/abi/upward.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"

using namespace llvm;

namespace mvx {

static const MachineOperand *findNote(const MachineInstr &Call) {
  const auto *Found = find_if(Call.operands(), [](const MachineOperand &Op) {
    return Op.isMetadata();
  });
  return Found == Call.operands_end() ? nullptr : Found;
}

void CallNote::attachTo(MachineInstr &Call) const {
  if (Size == 0 && CalleePops == 0)
    return;
  LLVMContext &Context = Call.getMF()->getFunction().getContext();
  auto Number = [&](int64_t Value) -> Metadata * {
    return ConstantAsMetadata::get(
        ConstantInt::get(Type::getInt64Ty(Context), Value));
  };
  Call.addOperand(MachineOperand::CreateMetadata(
      MDNode::get(Context, {Number(Size), Number(CalleePops)})));

  // The note went in before the implicit operands. Debug information refers to
  // the call's results by their positions, which have now moved up by one.
  if (unsigned OldNumber = Call.peekDebugInstrNum()) {
    Call.dropDebugNumber();
    for (const MachineOperand &Result : Call.implicit_operands())
      if (Result.isReg() && Result.isDef())
        Call.getMF()->makeDebugValueSubstitution(
            {OldNumber, Result.getOperandNo() - 1},
            {Call.getDebugInstrNum(), Result.getOperandNo()});
  }
}

CallNote CallNote::of(const MachineInstr &Call) {
  const MachineOperand *Note = findNote(Call);
  if (!Note)
    return {};
  auto Number = [&](unsigned Index) {
    return mdconst::extract<ConstantInt>(Note->getMetadata()->getOperand(Index))
        ->getSExtValue();
  };
  return {Number(0), Number(1)};
}

void CallNote::removeFrom(MachineInstr &Call) {
  if (const MachineOperand *Note = findNote(Call))
    Call.removeOperand(Note->getOperandNo());
}

/// Makes a variable's location, a frame index, into a register and an offset.
static void resolveDebugValue(MachineInstr &MI, MachineOperand &Op,
                              Register Base, int64_t Offset, int64_t Size) {
  const DIExpression *Expression = MI.getDebugExpression();
  unsigned Position = MI.getDebugOperandIndex(&Op);
  Op.ChangeToRegister(Base, /*isDef=*/false);

  if (MI.isDebugValueList()) {
    SmallVector<uint64_t> AddOffset;
    DIExpression::appendOffset(AddOffset, Offset);
    Expression = DIExpression::appendOpsToArg(Expression, AddOffset, Position);
  } else {
    // A bare register plus an offset would be read as an address to load from.
    bool IsAddressItself =
        !MI.isIndirectDebugValue() && !Expression->isComplex();
    if (MI.isIndirectDebugValue() && Expression->isImplicit()) {
      SmallVector<uint64_t> Load = {dwarf::DW_OP_deref_size,
                                    static_cast<uint64_t>(Size)};
      Expression = DIExpression::prependOpcodes(Expression, Load,
                                                /*StackValue=*/true);
      MI.getDebugOffset().ChangeToRegister(0, /*isDef=*/false);
    }
    Expression = DIExpression::prepend(
        Expression, IsAddressItself ? DIExpression::StackValue : 0, Offset);
  }
  MI.getDebugExpressionOp().setMetadata(Expression);
}

/// \p Raised is how far SP is above its place in the body.
static void resolveFrameIndices(MachineInstr &MI, const Frame &Plan,
                                int64_t Raised) {
  MachineFunction &MF = *MI.getMF();
  const x86::Machine &X86 = x86::Machine::of(MF);
  for (MachineOperand &Op : MI.operands()) {
    if (!Op.isFI() || MI.isDebugPHI()) // LiveDebugValues resolves those.
      continue;
    int Index = Op.getIndex();
    Register Base;
    int64_t Offset = MF.getSubtarget()
                         .getFrameLowering()
                         ->getFrameIndexReference(MF, Index, Base)
                         .getFixed();
    if (MI.isDebugValue()) {
      resolveDebugValue(MI, Op, Base, Offset,
                        MF.getFrameInfo().getObjectSize(Index));
      continue;
    }
    if (MI.isReturn()) { // A tail call through memory, after the epilogue.
      Base = X86.SP;
      Offset = Plan.Offsets.lookup(Index) + X86.WordSize;
      if (Index >= 0 &&
          (Plan.Floats || Offset + X86.WordSize > MVX_RED_ZONE_SIZE))
        refuse(MI, "a tail call through a slot of the frame that it leaves");
    } else if (Base == X86.SP) {
      Offset -= Raised;
    }
    X86.resolveFrameIndex(MI, Op.getOperandNo(), Base, Offset);
  }
}

/// The call that \p Destroy, a call-frame pseudo, closes. Allocas and accesses
/// to thread-local variables have such pseudos too, and no call.
static MachineInstr *callBefore(MachineInstr &Destroy,
                                const TargetInstrInfo &TII) {
  for (MachineInstr *MI = Destroy.getPrevNode(); MI && !TII.isFrameInstr(*MI);
       MI = MI->getPrevNode())
    if (MI->isCall())
      return MI;
  return nullptr;
}

static void finishCall(MachineInstr &Destroy, const TargetInstrInfo &TII) {
  int64_t Size = TII.getFrameSize(Destroy);
  CallNote Note{Size > MVX_NARROW_CALL_SIZE || crossingRequested() ? Size : 0,
                x86::bytesPopped(Destroy)};
  MachineInstr *Call = callBefore(Destroy, TII);
  if (!Call) {
    if (Size != 0)
      refuse(Destroy, "stack arguments that belong to no call");
    return;
  }
  Note.attachTo(*Call);
  // At once, because a spill of the result may come before the pseudo.
  x86::Emitter(*Call->getParent(), std::next(Call->getIterator()),
               Call->getDebugLoc())
      .setSP(x86::Machine::of(*Call->getMF()).SP, -Note.CalleePops);
}

void resolveFrameReferences(MachineFunction &MF, const Frame &Plan) {
  const x86::Machine &X86 = x86::Machine::of(MF);
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  const TargetRegisterInfo *TRI = MF.getSubtarget().getRegisterInfo();

  for (MachineBasicBlock &Block : MF) {
    int64_t Raised = 0;
    SmallVector<MachineInstr *> Pseudos;
    for (MachineInstr &MI : Block) {
      if (TII.isFrameInstr(MI)) {
        Pseudos.push_back(&MI);
        if (!TII.isFrameSetup(MI)) {
          finishCall(MI, TII);
          continue;
        }
        // A callee's frame would cover the arguments stored so far.
        if (Pseudos.size() > 1 && TII.isFrameSetup(*Pseudos.end()[-2]))
          refuse(MI, "a call in the middle of another call's arguments");
        int64_t ToBePushed = x86::bytesPushed(MI);
        x86::Emitter(Block, MI, MI.getDebugLoc()).setSP(X86.SP, ToBePushed);
        Raised += ToBePushed;
        continue;
      }
      resolveFrameIndices(MI, Plan, Raised);
      if (MI.isCall() || MI.isInlineAsm() ||
          MI.getFlag(MachineInstr::FrameSetup) ||
          MI.getFlag(MachineInstr::FrameDestroy) ||
          !MI.definesRegister(X86.SP, TRI))
        continue;
      x86::SPEffect Effect = X86.effectOnSP(MI);
      if (Effect.Kind != x86::SPEffect::FromFP)
        Raised += Effect.Amount;
    }
    if (Raised != 0)
      refuse(Block.back(), "pushed arguments that span several blocks");
    for (MachineInstr *Pseudo : Pseudos)
      Pseudo->eraseFromParent();
  }
}

} // namespace mvx
