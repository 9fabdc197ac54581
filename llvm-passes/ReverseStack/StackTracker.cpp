//===- StackTracker.cpp - Follows SP through finished machine code -----===//

#include "llvm-passes/ReverseStack/StackTracker.h"

#include "llvm-passes/ReverseStack/Diagnostics.h"
#include "llvm-passes/ReverseStack/Frame.h"
#include "llvm-passes/ReverseStack/FrameAllocator.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace mvx {

using x86::SPEffect;

StackTracker::StackTracker(const MachineFunction &MF)
    : MF(MF), X86(x86::Machine::of(MF)),
      Parked(static_cast<int64_t>(MF.getFrameInfo().getStackSize())),
      Entries(MF.getNumBlockIDs()) {}

const char *StackTracker::moveSP(const MachineInstr &MI,
                                 StackState &State) const {
  bool InPrologue = MI.getFlag(MachineInstr::FrameSetup);
  bool InEpilogue = MI.getFlag(MachineInstr::FrameDestroy);
  bool HasAllocas = MF.getFrameInfo().hasVarSizedObjects();

  SPEffect Effect = X86.effectOnSP(MI);
  switch (Effect.Kind) {
  case SPEffect::Push:
    if (InPrologue)
      State.Pushed.push_back(MI.getOperand(0).getReg());
    State.Offset += Effect.Amount;
    break;
  case SPEffect::Pop:
    if (InEpilogue) {
      Register Reg = MI.getOperand(0).getReg();
      if (State.Pushed.empty() || State.Pushed.pop_back_val() != Reg)
        return "restores a register from the wrong slot";
      State.HasFP &= Reg != X86.FP;
    }
    State.Offset += Effect.Amount;
    break;
  case SPEffect::Add:
    State.Offset += Effect.Amount;
    break;
  case SPEffect::FromFP:
    if (!State.HasFP)
      return "sets SP from a frame pointer that is not set up";
    State.Offset = Effect.Amount - X86.WordSize;
    State.Exact = true;
    break;
  case SPEffect::Computed:
    if (!State.HasFP || !(InPrologue || HasAllocas))
      return "moves SP by an unknown amount";
    State.Offset = Parked;
    State.Exact = false;
    break;
  case SPEffect::Copy: // An alloca, the end of its scope, or a long jump.
    if (State.Offset != Parked)
      return "sets SP outside the function's body";
    State.Exact &= !HasAllocas;
    break;
  }

  // Either the caller's linkage area is in use, or the one below a parked SP.
  int64_t Linkage = linkageSize(X86.WordSize);
  bool InFrameCode = InPrologue || InEpilogue;
  int64_t Floor = State.Offset > 0 && !InFrameCode ? Parked - Linkage
                                                   : X86.WordSize - Linkage;
  if (State.Offset < Floor)
    return "moves SP down into live data";
  return nullptr;
}

/// `ret` can pop only 64 KiB of arguments. For more, a function ends in
/// `pop %ecx; lea N(%esp), %esp; push %ecx; ret`, which has the same effect.
/// Returns whether \p MI is one of the first three.
static bool isInLongReturn(const MachineInstr &MI, const x86::Machine &X86) {
  const MachineBasicBlock &Block = *MI.getParent();
  if (!Block.isReturnBlock())
    return false;
  bool Found = false;
  auto At = Block.getLastNonDebugInstr();
  for (auto Kind : {SPEffect::Push, SPEffect::Add, SPEffect::Pop}) {
    if (At == Block.begin())
      return false;
    At = prev_nodbg(At, Block.begin());
    SPEffect Effect = X86.effectOnSP(*At);
    if (Effect.Kind != Kind ||
        (Kind == SPEffect::Add && Effect.Amount <= 0xffff))
      return false;
    Found |= &*At == &MI;
  }
  return Found;
}

const char *StackTracker::step(const MachineInstr &MI,
                               StackState &State) const {
  // Inline assembly was vetted as text.
  if (MI.isMetaInstruction() || MI.isInlineAsm())
    return nullptr;
  const TargetRegisterInfo *TRI = MF.getSubtarget().getRegisterInfo();
  bool Writes = any_of(MI.all_defs(), [&](const MachineOperand &Def) {
    return TRI->regsOverlap(Def.getReg(), X86.SP);
  });
  if (State.Unknown)
    return Writes || MI.isReturn() || MI.readsRegister(X86.SP, TRI)
               ? "uses SP where paths with different stacks meet"
               : nullptr;

  if (X86.pushesPC(MI))
    return moveSP(MI, State);
  if (MI.isReturn())
    return State == StackState() ? nullptr
                                 : "leaves with SP off the return address";
  if (MI.isCall()) {
    if (State.Offset != Parked || Parked < linkageSize(X86.WordSize) ||
        (Parked - X86.WordSize) % MVX_STACK_ALIGN != 0)
      return "calls while SP is not parked";
    State.Offset += CallNote::of(MI).CalleePops;
    return nullptr;
  }
  if (X86.setsUpFP(MI) && State.Offset == -X86.WordSize &&
      MF.getSubtarget().getFrameLowering()->hasFP(MF)) {
    State.HasFP = true;
    return nullptr;
  }
  return Writes && !isInLongReturn(MI, X86) ? moveSP(MI, State) : nullptr;
}

/// Returns whether this changes what is known on entry to \p Block.
bool StackTracker::merge(const MachineBasicBlock &Block,
                         const StackState &State) {
  std::optional<StackState> &Known = Entries[Block.getNumber()];
  if (!Known) {
    Known = State;
    return true;
  }
  StackState Merged = *Known, Other = State;
  Merged.Exact = Other.Exact = Merged.Exact && Other.Exact;
  Merged.Unknown |= Merged != Other;
  return std::exchange(*Known, Merged) != Merged;
}

bool StackTracker::verify() {
  SmallVector<const MachineBasicBlock *> Work = {&MF.front()};
  merge(MF.front(), StackState());
  while (!Work.empty()) {
    const MachineBasicBlock &Block = *Work.pop_back_val();
    StackState State = *onEntry(Block);
    for (const MachineInstr &MI : Block.instrs())
      if (const char *Fault = step(MI, State)) {
        refuse(MI,
               "this function: its " +
                   MF.getSubtarget().getInstrInfo()->getName(MI.getOpcode()) +
                   " instruction " + Fault);
        return false;
      }
    for (const MachineBasicBlock *Next : Block.successors())
      if (merge(*Next, State))
        Work.push_back(Next);
  }
  return true;
}

} // namespace mvx
