//===- Calls.cpp - The x86-64 code of calls that may cross stacks ---------===//

#include "llvm-passes/X86/Calls.h"

#include "llvm-passes/X86/Machine.h"
#include "runtime/abi/crossing.h"
#include "runtime/abi/upward.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace mvx::x86 {

enum { AddressOperands = 5, AddressOffset = 3 };

Calls::Calls(const MachineFunction &MF) {
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  auto Op = [&](StringRef Name) {
    return findOpcode(*MF.getSubtarget().getInstrInfo(), Name);
  };
  for (StringRef Name : {"R12", "R13", "R14", "R15"})
    KeptBySetjmp.push_back(findRegister(TRI, Name));
  R10 = findRegister(TRI, "R10");
  R11 = findRegister(TRI, "R11");
  Call = Op("CALL64pcrel32");
  Jump = Op("TAILJMPd64");
  ConditionalJump = Op("TAILJMPd64_CC");
  Move = Op("MOV64rr");
  Load = Op("MOV64rm");
  BranchTarget = Op("ENDBR64");
  FindVariable = Op("TLS_addr64");
  FindModule = Op("TLS_base_addr64");
  FindByDescriptor = Op("TLS_desc64");
}

const Calls &Calls::of(const MachineFunction &MF) {
  static const Calls Instance(MF);
  return Instance;
}

const MachineOperand *Calls::namedTarget(const MachineInstr &MI) const {
  return is_contained({Call, Jump, ConditionalJump}, MI.getOpcode())
             ? &MI.getOperand(0)
             : nullptr;
}

const GlobalValue *Calls::threadLocalFoundBy(const MachineInstr &MI) const {
  return is_contained({FindVariable, FindModule}, MI.getOpcode())
             ? MI.getOperand(AddressOffset).getGlobal()
             : nullptr;
}

bool Calls::usesDescriptor(const MachineInstr &MI) const {
  return MI.getOpcode() == FindByDescriptor;
}

static bool passesOrPreserves(const MachineInstr &Call, Register Reg) {
  const TargetRegisterInfo &TRI =
      *Call.getMF()->getSubtarget().getRegisterInfo();
  // A conditional tail call also lists all that is live if it is not taken.
  bool ListsOthers =
      Call.isConditionalBranch() || (Call.isReturn() && !Call.isBarrier());
  return any_of(drop_begin(Call.operands(), Call.getNumExplicitOperands()),
                [&](const MachineOperand &Op) {
                  return Op.isReg() && !ListsOthers && !Op.isDead() &&
                         TRI.regsOverlap(Op.getReg(), Reg);
                }) ||
         any_of(Call.operands(), [&](const MachineOperand &Op) {
           return Op.isRegMask() && !Op.clobbersPhysReg(Reg);
         });
}

bool Calls::needsScratch(const MachineInstr &MI) const {
  return passesOrPreserves(MI, R11);
}

bool Calls::needsSecondScratch(const MachineInstr &MI) const {
  return MI.getOpcode() == ConditionalJump || passesOrPreserves(MI, R10);
}

bool Calls::needsScratch(const MachineFunction &MF) const {
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  for (const MCPhysReg *Reg = MF.getRegInfo().getCalleeSavedRegs(); *Reg; ++Reg)
    if (TRI.regsOverlap(*Reg, R11))
      return true;
  return any_of(MF.getRegInfo().liveins(), [&](const auto &Argument) {
    return TRI.regsOverlap(Argument.first, R11);
  });
}

void Calls::loadPointer(MachineInstr &MI) const {
  const TargetInstrInfo &TII = *MI.getMF()->getSubtarget().getInstrInfo();
  bool IsInMemory = MI.getDesc().getNumOperands() == AddressOperands;
  if (!IsInMemory && MI.getOperand(0).getReg() == R11)
    return;
  MachineInstrBuilder Copy = BuildMI(*MI.getParent(), MI, MI.getDebugLoc(),
                                     TII.get(IsInMemory ? Load : Move), R11);
  for (unsigned I = 0; I < MI.getDesc().getNumOperands(); ++I) {
    MachineOperand Op = MI.getOperand(I);
    if (Op.isReg())
      Copy.addReg(Op.getReg(), getUndefRegState(Op.isUndef()));
    else
      Copy.add(Op);
  }
}

/// \p Text has no operands, so each $ in it is literal.
static void assemble(MachineBasicBlock &Block, MachineBasicBlock::iterator At,
                     const DebugLoc &Location, StringRef Text,
                     MachineInstr::MIFlag Flag = MachineInstr::NoFlags) {
  Emitter(Block, At, Location, Flag).assembly(join(split(Text, '$'), "$$"));
}

void Calls::reroute(MachineInstr &MI, const Route &Way) const {
  MachineFunction &MF = *MI.getMF();
  std::string Text;
  if (Way.Arguments)
    Text = formatv("movl ${0}, {1}(%rsp)\n\t", *Way.Arguments,
                   MVX_RECORD_ARGUMENTS - (MI.isReturn() ? 8 : 16));
  if (!Way.Target.empty())
    Text += formatv(".reloc . + 3, R_X86_64_PLT32, {0} - 4\n"
                    "\t.byte " MVX_STRING(MVX_MARKED_LEA) ", 0, 0, 0, 0",
                    Way.Target);
  else
    loadPointer(MI);

  // These two have no form that a plain call's operands would fit.
  bool IsConditional = MI.getOpcode() == ConditionalJump;
  bool IsReplaced = IsConditional || threadLocalFoundBy(MI);
  if (IsConditional)
    Text = formatv(".byte {0}, 2f - 1f\n1:\t{1}\n\tjmp {2}\n2:",
                   0x70 + (MI.getOperand(1).getImm() ^ 1), Text, Way.Bridge);
  else if (IsReplaced)
    Text += ("\n\tcall " + Way.Bridge).str();
  if (!Text.empty())
    assemble(*MI.getParent(), MI, MI.getDebugLoc(), Text);
  if (MI.shouldUpdateAdditionalCallInfo())
    MF.eraseAdditionalCallInfo(&MI);
  if (IsReplaced)
    return MI.eraseFromParent();

  unsigned Opcode = MI.isReturn() ? Jump : Call;
  for (unsigned Left = MI.getDesc().getNumOperands(); Left > 1; --Left)
    MI.removeOperand(1);
  MI.getOperand(0).ChangeToES(MF.createExternalSymbolName(Way.Bridge));
  MI.setDesc(MF.getSubtarget().getInstrInfo()->get(Opcode));
  MI.dropMemRefs(MF);
}

void Calls::callFirst(MachineBasicBlock &Block, StringRef Routine) const {
  MachineBasicBlock::iterator At = Block.begin();
  for (auto Next = At;
       Next != Block.end() &&
       (Next->isMetaInstruction() || Next->getOpcode() == BranchTarget);
       ++Next)
    if (Next->getOpcode() == BranchTarget ||
        (Next->isEHLabel() && At == Block.begin()))
      At = std::next(Next);
  assemble(Block, At, DebugLoc(), ("call " + Routine).str());
}

void Calls::addEntry(MachineFunction &MF, bool CanBeSkipped,
                     std::optional<uint32_t> Arguments) const {
  std::string Text = formatv(
      ".byte {0}\n\t.reloc . + 1, R_X86_64_PLT32, {1} - 4\n"
      "\t.byte 0xe9, 0, 0, 0, 0",
      CanBeSkipped ? MVX_STRING(MVX_ENTRY_SIGNATURE)
                   : MVX_STRING(MVX_ENDBR) ", 0x4c, 0x8d, 0x1d, 5, 0, 0, 0",
      Arguments ? "__mvx_enter_copying" : "__mvx_enter");
  if (Arguments)
    Text += formatv("\n\tendbr64\n\t.byte 0x0f, 0x1f, 0x84, 0\n\t.long {0}",
                    *Arguments);
  // While it copies them, the entry is like a wide call.
  if (uint32_t Size = (Arguments.value_or(0) >> MVX_ARGUMENTS_SHIFT) * 8;
      Size > MVX_NARROW_CALL_SIZE)
    Text += formatv("\n\t.pushsection {0}, \"aR\", @progbits\n"
                    "\t.balign 4\n\t.long {1}\n\t.popsection",
                    MVX_STRING(MVX_WIDE_CALL_SECTION), Size);
  assemble(MF.front(), MF.front().begin(), DebugLoc(), Text,
           MachineInstr::FrameSetup);
}

/// The linker may replace the two middle instructions, so their form is fixed.
std::string threadLocalFinder(StringRef Name, StringRef Variable,
                              bool WantsModule) {
  return formatv(".pushsection .text.mvx.find, \"ax\", @progbits\n"
                 "{0}: .cfi_startproc\n"
                 "endbr64\n"
                 "push %rax\n"
                 ".cfi_adjust_cfa_offset 8\n"
                 "{1} leaq {2}@{3}(%rip), %rdi\n"
                 "{4} call __tls_get_addr@PLT\n"
                 "pop %rcx\n"
                 ".cfi_adjust_cfa_offset -8\n"
                 "ret\n"
                 ".cfi_endproc\n"
                 ".popsection",
                 Name, WantsModule ? "" : ".byte 0x66;", Variable,
                 WantsModule ? "TLSLD" : "TLSGD",
                 WantsModule ? "" : ".byte 0x66, 0x66, 0x48;");
}

void announceLongJump(CallInst &Jump) {
  IRBuilder<> Build(&Jump);
  Build.CreateCall(InlineAsm::get(FunctionType::get(Build.getVoidTy(), false),
                                  MVX_UPWARD_ASM "call __mvx_leaving",
                                  "~{r10},~{r11},~{memory}",
                                  /*hasSideEffects=*/true));
}

} // namespace mvx::x86
