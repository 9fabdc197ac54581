//===- Prologue.cpp - Entering and leaving an upward frame -------------===//
//
//     push %rbx                into the linkage area that the caller left
//     lea  120(%rsp), %rsp     up, past the locals and a new linkage area
//     ...                      calls need no adjustment of their own
//     lea  -120(%rsp), %rsp
//     pop  %rbx
//     ret
//
//===----------------------------------------------------------------------===//

#include "llvm-passes/ReverseStack/Frame.h"

#include "llvm-passes/ReverseStack/FrameAllocator.h"
#include "llvm-passes/ReverseStack/Passes.h"
#include "llvm-passes/X86/Machine.h"
#include "llvm/CodeGen/LiveRegUnits.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace mvx {
namespace {

class FrameCode {
public:
  FrameCode(MachineFunction &MF, const Frame &Plan)
      : MF(MF), MFI(MF.getFrameInfo()), Plan(Plan), X86(x86::Machine::of(MF)),
        TII(*MF.getSubtarget().getInstrInfo()),
        TRI(*MF.getSubtarget().getRegisterInfo()) {}

  void insert();

private:
  void markSavedRegistersLive(MachineBasicBlock &Save,
                              MachineBasicBlock *Restore);
  void prologue(MachineBasicBlock &Block);
  void raiseSP(MachineBasicBlock &Block, x86::Emitter &Emit);
  void setUpBasePointer(x86::Emitter &Emit);
  void epilogue(MachineBasicBlock &Block);

  /// An offset from the origin, as seen from FP.
  int64_t fromFP(int64_t Offset) const { return Offset + 2 * X86.WordSize; }

  MachineFunction &MF;
  MachineFrameInfo &MFI;
  const Frame &Plan;
  const x86::Machine &X86;
  const TargetInstrInfo &TII;
  const TargetRegisterInfo &TRI;
};

} // namespace

/// Callee-saved registers hold the caller's values everywhere but between the
/// prologue and the epilogue.
void FrameCode::markSavedRegistersLive(MachineBasicBlock &Save,
                                       MachineBasicBlock *Restore) {
  SmallPtrSet<MachineBasicBlock *, 8> Outside = {&Save};
  SmallVector<MachineBasicBlock *> Work;
  if (Outside.insert(&MF.front()).second)
    Work.push_back(&MF.front());
  if (Restore)
    Work.push_back(Restore);
  while (!Work.empty())
    for (MachineBasicBlock *Next : Work.pop_back_val()->successors())
      if (Outside.insert(Next).second)
        Work.push_back(Next);

  for (const CalleeSavedInfo &Saved : MFI.getCalleeSavedInfo())
    for (MachineBasicBlock *Block : Outside)
      if (!MF.getRegInfo().isReserved(Saved.getReg()) &&
          !Block->isLiveIn(Saved.getReg()))
        Block->addLiveIn(Saved.getReg());
}

void FrameCode::raiseSP(MachineBasicBlock &Block, x86::Emitter &Emit) {
  int64_t Distance = Plan.BodySP - Plan.PushedSP;
  if (Plan.Floats)
    Distance += Plan.ArgumentsEnd + Plan.Alignment.value() - 1;

  // Outgoing arguments lie above the parked SP, so they are probed too.
  int64_t PageSize = probeInterval(MF.getFunction());
  int64_t Reach = Distance + MFI.getMaxCallFrameSize();
  bool Probes = PageSize != 0 && Reach >= PageSize;

  if (Probes || Plan.ReadsVariableArguments) {
    LiveRegUnits Live(TRI);
    Live.addLiveIns(Block);
    bool Borrow = !Live.available(X86.Scratch);
    Register Base = Plan.HasFP ? X86.FP : X86.SP;
    int64_t Slot = (Plan.HasFP ? fromFP(Plan.PushedSP) : 0) - X86.WordSize;
    if (Borrow) {
      if (!Block.isLiveIn(X86.Scratch))
        Block.addLiveIn(X86.Scratch);
      Emit.store(X86.Scratch, Base, Slot);
    }
    if (Plan.ReadsVariableArguments)
      Emit.skipWideArguments();
    if (Probes)
      Emit.probeAboveSP(Reach, PageSize);
    if (Borrow)
      Emit.load(X86.Scratch, Base, Slot);
  }

  Emit.setSP(X86.SP, Distance);
  if (Plan.Floats)
    Emit.alignSPDown(Plan.Alignment.value());
}

/// A floating frame with allocas needs a third register to find its locals.
void FrameCode::setUpBasePointer(x86::Emitter &Emit) {
  if (!Plan.Floats ||
      !(MFI.hasVarSizedObjects() || MFI.hasOpaqueSPAdjustment()))
    return;
  Emit.move(X86.BasePointer, X86.SP);

  // After __builtin_longjmp, stock code reloads that register from the word
  // below a full set of pushes, which is the linkage area's scratch word.
  for (const MachineBasicBlock &Block : MF)
    for (const MachineInstr &MI : Block)
      if (X86.isBuiltinSetjmp(MI))
        return Emit.store(X86.SP, X86.FP, fromFP(-linkageSize(X86.WordSize)));
}

void FrameCode::prologue(MachineBasicBlock &Block) {
  // Parameters in registers can be described from the very first instruction.
  MachineBasicBlock::iterator Body = Block.begin();
  while (Body != Block.end() && Body->isDebugValue() &&
         none_of(Body->debug_operands(),
                 [](const MachineOperand &Op) { return Op.isFI(); }))
    ++Body;

  x86::Emitter Emit(Block, Body, DebugLoc(), MachineInstr::FrameSetup);
  if (Plan.HasFP) {
    Emit.push(X86.FP);
    Emit.move(X86.FP, X86.SP);
  }
  for (Register Reg : Plan.Pushed)
    Emit.push(Reg);
  raiseSP(Block, Emit);
  setUpBasePointer(Emit);
  for (const CalleeSavedInfo &Saved : Plan.Stored)
    TII.storeRegToStackSlot(Block, Body, Saved.getReg(), /*isKill=*/false,
                            Saved.getFrameIdx(),
                            TRI.getMinimalPhysRegClass(Saved.getReg()),
                            Register(), MachineInstr::FrameSetup);
}

void FrameCode::epilogue(MachineBasicBlock &Block) {
  MachineBasicBlock::iterator Exit = Block.getFirstTerminator();
  for (const CalleeSavedInfo &Saved : Plan.Stored)
    TII.loadRegFromStackSlot(Block, Exit, Saved.getReg(), Saved.getFrameIdx(),
                             TRI.getMinimalPhysRegClass(Saved.getReg()),
                             Register());

  x86::Emitter Emit(Block, Exit, Block.findDebugLoc(Exit),
                    MachineInstr::FrameDestroy);
  // From FP the offset is short however large the frame is.
  if (Plan.HasFP && Plan.BodySP != Plan.PushedSP)
    Emit.setSP(X86.FP, fromFP(Plan.PushedSP));
  else
    Emit.setSP(X86.SP, Plan.PushedSP - Plan.BodySP);
  for (Register Reg : reverse(Plan.Pushed))
    Emit.pop(Reg);
  if (Plan.HasFP)
    Emit.pop(X86.FP);
}

void FrameCode::insert() {
  // Shrink-wrapping chooses one block for each. It does not know that a probe
  // changes the flags, so a function that may probe keeps the usual places.
  bool ShrinkWrapped = MFI.getSavePoints().size() == 1 &&
                       MFI.getRestorePoints().size() == 1 &&
                       probeInterval(MF.getFunction()) == 0;
  MachineBasicBlock *Save =
      ShrinkWrapped ? MFI.getSavePoints().begin()->first : &MF.front();
  MachineBasicBlock *Restore =
      ShrinkWrapped ? MFI.getRestorePoints().begin()->first : nullptr;
  MFI.clearSavePoints();
  MFI.clearRestorePoints();

  markSavedRegistersLive(*Save, Restore);
  prologue(*Save);
  for (MachineBasicBlock &Block : MF) {
    bool Leaves = Block.isReturnBlock() || (Restore && !Block.succ_empty());
    if (Leaves && (!Restore || &Block == Restore))
      epilogue(Block);
  }
}

void insertPrologueAndEpilogues(MachineFunction &MF, const Frame &Plan) {
  FrameCode(MF, Plan).insert();
}

} // namespace mvx
