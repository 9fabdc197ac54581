//===- FramePlan.cpp - Decides the shape of an upward frame ------------===//

#include "llvm-passes/ReverseStack/Frame.h"

#include "llvm-passes/ReverseStack/Diagnostics.h"
#include "llvm-passes/ReverseStack/FrameAllocator.h"
#include "llvm-passes/ReverseStack/Passes.h"
#include "llvm-passes/X86/Machine.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"
#include <array>

using namespace llvm;

namespace mvx {

int64_t endOfIncomingArguments(const MachineFrameInfo &MFI) {
  int64_t End = 0;
  for (int Index = MFI.getObjectIndexBegin(); Index < 0; ++Index)
    if (!MFI.isDeadObjectIndex(Index))
      End =
          std::max(End, MFI.getObjectOffset(Index) + MFI.getObjectSize(Index));
  return End;
}

static void chooseSavedRegisters(MachineFunction &MF, Frame &Plan) {
  const x86::Machine &X86 = x86::Machine::of(MF);
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  MachineFrameInfo &MFI = MF.getFrameInfo();

  BitVector Changed;
  MF.getSubtarget().getFrameLowering()->determineCalleeSaves(MF, Changed);
  SmallVector<Register> Wanted;
  for (const MCPhysReg *Reg = MF.getRegInfo().getCalleeSavedRegs(); *Reg; ++Reg)
    if (Changed.test(*Reg) && !(Plan.HasFP && X86.FP == *Reg))
      Wanted.push_back(*Reg);

  std::vector<CalleeSavedInfo> All;
  Plan.PushedSP = -X86.WordSize * (Plan.HasFP ? 2 : 1);
  for (Register Reg : X86.CalleeSaved) {
    if (!is_contained(Wanted, Reg))
      continue;
    Plan.Pushed.push_back(Reg);
    Plan.PushedSP -= X86.WordSize;
    All.emplace_back(
        Reg, MFI.CreateFixedSpillStackObject(X86.WordSize, Plan.PushedSP));
  }
  for (Register Reg : Wanted) {
    auto Covers = [&](Register Other) {
      return TRI.isSuperRegister(Reg, Other);
    };
    if (is_contained(Plan.Pushed, Reg) || any_of(Wanted, Covers))
      continue;
    // Aligning these slots further would make the whole frame float.
    const TargetRegisterClass &Class = *TRI.getMinimalPhysRegClass(Reg);
    All.emplace_back(
        Reg, MFI.CreateSpillStackObject(
                 std::max(TRI.getSpillSize(Class), 8U),
                 std::min(TRI.getSpillAlign(Class), Align(MVX_STACK_ALIGN))));
    Plan.Stored.push_back(All.back());
  }
  MFI.setCalleeSavedInfo(std::move(All));
  MFI.setCalleeSavedInfoValid(true);
}

/// The locals from the lowest to the highest.
static SmallVector<int> orderObjects(MachineFunction &MF, const Frame &Plan) {
  const MachineFrameInfo &MFI = MF.getFrameInfo();
  SmallVector<int> Order;
  for (int Index = 0; Index < MFI.getObjectIndexEnd(); ++Index)
    if (!MFI.isDeadObjectIndex(Index) && !MFI.isVariableSizedObjectIndex(Index))
      Order.push_back(Index);

  // The target puts the busiest objects nearest to the register that addresses
  // them, where they get short offsets. The mirror image keeps them there.
  if (MF.getTarget().getOptLevel() != CodeGenOptLevel::None &&
      MF.getTarget().Options.StackSymbolOrdering)
    MF.getSubtarget().getFrameLowering()->orderFrameObjects(MF, Order);

  // Overflows run upward in either kind of frame. So saved registers go below
  // everything, and under a stack protector arrays go on top, then the canary.
  auto Rank = [&](int Index) {
    if (any_of(Plan.Stored, [&](const CalleeSavedInfo &Saved) {
          return Saved.getFrameIdx() == Index;
        }))
      return 0;
    if (MFI.hasStackProtectorIndex() && Index == MFI.getStackProtectorIndex())
      return 5;
    switch (MFI.getObjectSSPLayout(Index)) {
    case MachineFrameInfo::SSPLK_None:
      return 1;
    case MachineFrameInfo::SSPLK_AddrOf:
      return 2;
    case MachineFrameInfo::SSPLK_SmallArray:
      return 3;
    case MachineFrameInfo::SSPLK_LargeArray:
      return 4;
    }
    llvm_unreachable("unknown kind of protected object");
  };
  std::array<SmallVector<int>, 6> ByRank;
  for (int Index : Order)
    ByRank[Rank(Index)].push_back(Index);
  Order.clear();
  for (ArrayRef<int> Indices : ByRank)
    append_range(Order, Indices);
  return Order;
}

/// Whether the body calls, pushes or otherwise needs room below SP.
static bool usesStackBelowSP(const MachineFunction &MF) {
  const x86::Machine &X86 = x86::Machine::of(MF);
  const TargetRegisterInfo *TRI = MF.getSubtarget().getRegisterInfo();
  for (const MachineBasicBlock &Block : MF)
    for (const MachineInstr &MI : Block)
      if (!MI.isReturn() && (MI.isCall() || MI.definesRegister(X86.SP, TRI)))
        return true;
  return MF.getFunction().hasFnAttribute(PortedAssemblyAttribute);
}

/// Debug information asks the stock frame lowering where each object is. Shift
/// the objects' recorded offsets until its answers are the true ones.
static void publishOffsets(MachineFunction &MF, const Frame &Plan) {
  const x86::Machine &X86 = x86::Machine::of(MF);
  MachineFrameInfo &MFI = MF.getFrameInfo();
  for (auto [Index, Offset] : Plan.Offsets) {
    Register Base;
    int64_t Answer = MF.getSubtarget()
                         .getFrameLowering()
                         ->getFrameIndexReference(MF, Index, Base)
                         .getFixed();
    int64_t Truth = Offset - (Base == X86.FP ? -2 * X86.WordSize : Plan.BodySP);
    MFI.setObjectOffset(Index, MFI.getObjectOffset(Index) + Truth - Answer);
  }
}

Frame planFrame(MachineFunction &MF) {
  const x86::Machine &X86 = x86::Machine::of(MF);
  const TargetFrameLowering &TFL = *MF.getSubtarget().getFrameLowering();
  MachineFrameInfo &MFI = MF.getFrameInfo();

  Frame Plan;
  Plan.HasFP = TFL.hasFP(MF);
  Plan.Floats = MF.getSubtarget().getRegisterInfo()->hasStackRealignment(MF);
  Plan.ReadsVariableArguments =
      MFI.hasVAStart() || MFI.hasMustTailInVarArgFunc();
  Plan.ArgumentsEnd = endOfIncomingArguments(MFI);
  if (Plan.ReadsVariableArguments) {
    Plan.ArgumentsEnd =
        std::max<int64_t>(Plan.ArgumentsEnd, MVX_NARROW_CALL_SIZE);
    if (!Plan.Floats)
      refuse(MF.getFunction(), "a variadic function with no frame pointer");
  }
  Plan.Alignment = std::max({Align(MVX_STACK_ALIGN), TFL.getStackAlign(),
                             Plan.Floats ? MFI.getMaxAlign() : Align()});
  chooseSavedRegisters(MF, Plan);

  for (int Index = MFI.getObjectIndexBegin(); Index < 0; ++Index)
    if (!MFI.isDeadObjectIndex(Index))
      Plan.Offsets[Index] = MFI.getObjectOffset(Index);
  // As in a downward frame, arguments do not change how the locals are aligned.
  // On i386, where most calls have some, that is not worth the room.
  int64_t Base =
      alignTo(Plan.ArgumentsEnd, X86.is64Bit() ? MVX_STACK_ALIGN : 1);
  FrameAllocator Allocator(X86.WordSize, Plan.Floats ? 0 : Base);
  for (int Index : orderObjects(MF, Plan))
    Plan.Offsets[Index] =
        Allocator.place(MFI.getObjectSize(Index), MFI.getObjectAlign(Index));

  bool Parks = Plan.Floats || !Allocator.fitsRedZone() || usesStackBelowSP(MF);
  Plan.BodySP = Parks ? Allocator.parkedSP(Plan.Alignment) : Plan.PushedSP;
  if (!isInt<32>(Plan.BodySP + Plan.ArgumentsEnd + 2 * Plan.Alignment.value() +
                 linkageSize(X86.WordSize)))
    refuse(MF.getFunction(), "a frame of 2 GiB or more");

  // How far the frame reaches above the return address. StackTracker relies on
  // this being where a parked SP is.
  MFI.setStackSize(X86.WordSize + (Parks ? Plan.BodySP : Allocator.end()));
  publishOffsets(MF, Plan);
  return Plan;
}

} // namespace mvx
