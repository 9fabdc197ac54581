//===- Machine.cpp - The x86 instructions that frames are made of ---------===//

#include "llvm-passes/X86/Machine.h"

#include "runtime/abi/upward.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace mvx::x86 {

/// The operands of a memory reference, counted from its first.
enum { AddressBase, AddressScale, AddressIndex, AddressOffset, AddressSegment };

[[noreturn]] static void missing(const Twine &Name) {
  reportFatalUsageError("mvx: this LLVM's x86 target has no " + Name);
}

Register findRegister(const TargetRegisterInfo &TRI, StringRef Name) {
  for (unsigned Number = 1; Number < TRI.getNumRegs(); ++Number)
    if (Name == TRI.getName(Number))
      return Number;
  missing(Name);
}

/// The table is sorted by name in three runs: generic opcodes, pseudos and real
/// instructions. That makes a search far cheaper than reading 20,000 names.
unsigned findOpcode(const TargetInstrInfo &TII, StringRef Name) {
  auto Target =
      seq<unsigned>(TargetOpcode::GENERIC_OP_END + 1, TII.getNumOpcodes());
  auto FirstReal = partition_point(
      Target, [&](unsigned Opcode) { return TII.get(Opcode).isPseudo(); });
  for (auto Run : {make_range(FirstReal, Target.end()),
                   make_range(Target.begin(), FirstReal)}) {
    auto Found = partition_point(
        Run, [&](unsigned Opcode) { return TII.getName(Opcode) < Name; });
    if (Found != Run.end() && TII.getName(*Found) == Name)
      return *Found;
  }
  missing(Name);
}

Machine::Machine(const MachineFunction &MF)
    : WordSize(MF.getTarget().getTargetTriple().isArch64Bit() ? 8 : 4) {
  auto Reg = [&](StringRef Name64, StringRef Name32) {
    return findRegister(*MF.getSubtarget().getRegisterInfo(),
                        is64Bit() ? Name64 : Name32);
  };
  auto Op = [&](StringRef Name64, StringRef Name32) {
    return findOpcode(*MF.getSubtarget().getInstrInfo(),
                      is64Bit() ? Name64 : Name32);
  };
  SP = Reg("RSP", "ESP");
  FP = Reg("RBP", "EBP");
  BasePointer = Reg("RBX", "ESI");
  Scratch = Reg("R11", "ECX");
  CalleeSaved = {FP, Reg("R15", "EBX"), Reg("R14", "EDI"), Reg("R13", "ESI")};
  if (is64Bit())
    CalleeSaved.append({Reg("R12", ""), Reg("RBX", "")});

  Push = Op("PUSH64r", "PUSH32r");
  Pop = Op("POP64r", "POP32r");
  Lea = Op("LEA64r", "LEA32r");
  Move = Op("MOV64rr", "MOV32rr");
  Load = Op("MOV64rm", "MOV32rm");
  Store = Op("MOV64mr", "MOV32mr");
  AddImm = Op("ADD64ri32", "ADD32ri");
  SubImm = Op("SUB64ri32", "SUB32ri");
  AndImm = Op("AND64ri32", "AND32ri");
  ReadPC = Op("MOVPC32r", "MOVPC32r");
  Call32 = Op("CALLpcrel32", "CALLpcrel32");
  SmallImm32 = Op("MOV32ImmSExti8", "MOV32ImmSExti8");
  SmallImm64 = Op("MOV64ImmSExti8", "MOV64ImmSExti8");
  RebaseArguments = Op("PLEA64r", "PLEA32r");
  SetjmpLanding = Op("EH_SjLj_Setup", "EH_SjLj_Setup");
}

const Machine &Machine::of(const MachineFunction &MF) {
  if (MF.getTarget().getTargetTriple().isArch64Bit()) {
    static const Machine Wide(MF);
    return Wide;
  }
  static const Machine Narrow(MF);
  return Narrow;
}

SPEffect Machine::effectOnSP(const MachineInstr &MI) const {
  unsigned Opcode = MI.getOpcode();
  if (Opcode == Lea && !MI.getOperand(1 + AddressIndex).getReg() &&
      MI.getOperand(1 + AddressOffset).isImm()) {
    Register Base = MI.getOperand(1 + AddressBase).getReg();
    if (Base == SP || Base == FP)
      return {Base == SP ? SPEffect::Add : SPEffect::FromFP,
              MI.getOperand(1 + AddressOffset).getImm()};
  }
  if ((Opcode == AddImm || Opcode == SubImm) && MI.getOperand(2).isImm())
    return {SPEffect::Add,
            MI.getOperand(2).getImm() * (Opcode == AddImm ? 1 : -1)};
  if (pushesPC(MI))
    return {SPEffect::Push, -WordSize};
  if (Opcode == Move || Opcode == Load || MI.isCopy())
    return {SPEffect::Copy};

  // PUSH64r, PUSH64i32, PUSHF64 and so on; not the 16-bit or paired forms.
  StringRef Name = MI.getMF()->getSubtarget().getInstrInfo()->getName(Opcode);
  bool IsPush = Name.consume_front("PUSH");
  if ((IsPush || Name.consume_front("POP")) &&
      Name.ltrim('F').starts_with(is64Bit() ? "64" : "32"))
    return {IsPush ? SPEffect::Push : SPEffect::Pop,
            IsPush ? -WordSize : WordSize};
  return {SPEffect::Computed};
}

bool Machine::setsUpFP(const MachineInstr &MI) const {
  // Tuning for Atom turns the move into an LEA.
  bool Copies =
      MI.getOpcode() == Move ||
      (MI.getOpcode() == Lea && !MI.getOperand(1 + AddressIndex).getReg() &&
       MI.getOperand(1 + AddressOffset).isImm() &&
       MI.getOperand(1 + AddressOffset).getImm() == 0);
  return Copies && MI.getOperand(0).getReg() == FP &&
         MI.getOperand(1).getReg() == SP;
}

void Machine::expandReadPC(MachineInstr &MI) const {
  if (MI.getOpcode() != ReadPC)
    return;
  MachineFunction &MF = *MI.getMF();
  Emitter Emit(*MI.getParent(), MI, MI.getDebugLoc());
  MachineInstr *Call = Emit.build(Call32).addSym(MF.getPICBaseSymbol());
  Call->setPostInstrSymbol(MF, MF.getPICBaseSymbol());
  Emit.pop(MI.getOperand(0).getReg());
  MI.eraseFromParent();
}

bool Machine::pushesPC(const MachineInstr &MI) const {
  return MI.getOpcode() == Call32 && MI.getOperand(0).isMCSymbol() &&
         MI.getOperand(0).getMCSymbol() == MI.getPostInstrSymbol();
}

bool Machine::loadsImmediateThroughStack(const MachineInstr &MI) const {
  return MI.getOpcode() == SmallImm32 || MI.getOpcode() == SmallImm64;
}

bool Machine::rebasesArguments(const MachineInstr &MI) const {
  return MI.getOpcode() == RebaseArguments;
}

bool Machine::isBuiltinSetjmp(const MachineInstr &MI) const {
  return MI.getOpcode() == SetjmpLanding;
}

void Machine::resolveFrameIndex(MachineInstr &MI, unsigned Index, Register Base,
                                int64_t Offset) const {
  MI.getOperand(Index).ChangeToRegister(Base, /*isDef=*/false);
  MachineOperand &Displacement = MI.getOperand(Index + AddressOffset);
  if (Displacement.isImm())
    Displacement.setImm(Displacement.getImm() + Offset);
  else
    Displacement.setOffset(Displacement.getOffset() + Offset);
}

static MachineInstrBuilder addAddress(const MachineInstrBuilder &MI,
                                      Register Base, int64_t Offset) {
  return MI.addReg(Base).addImm(1).addReg(0).addImm(Offset).addReg(0);
}

Emitter::Emitter(MachineBasicBlock &Block, MachineBasicBlock::iterator At,
                 DebugLoc Location, MachineInstr::MIFlag Flag)
    : Block(Block), At(At), Location(std::move(Location)), Flag(Flag),
      X86(Machine::of(*Block.getParent())) {}

MachineInstrBuilder Emitter::build(unsigned Opcode) {
  const TargetInstrInfo &TII =
      *Block.getParent()->getSubtarget().getInstrInfo();
  return BuildMI(Block, At, Location, TII.get(Opcode)).setMIFlag(Flag);
}

void Emitter::push(Register Source) { build(X86.Push).addReg(Source); }

void Emitter::pop(Register Target) { build(X86.Pop).addDef(Target); }

void Emitter::move(Register Target, Register Source) {
  build(X86.Move).addDef(Target).addReg(Source);
}

void Emitter::load(Register Target, Register Base, int64_t Offset) {
  addAddress(build(X86.Load).addDef(Target), Base, Offset);
}

void Emitter::store(Register Source, Register Base, int64_t Offset) {
  addAddress(build(X86.Store), Base, Offset).addReg(Source);
}

void Emitter::setSP(Register Base, int64_t Offset) {
  if (Base != X86.SP || Offset != 0)
    addAddress(build(X86.Lea).addDef(X86.SP), Base, Offset);
}

void Emitter::alignSPDown(uint64_t Alignment) {
  MachineInstr *And = build(X86.AndImm)
                          .addDef(X86.SP)
                          .addReg(X86.SP)
                          .addImm(-static_cast<int64_t>(Alignment));
  And->getOperand(3).setIsDead(); // The flags.
}

void Emitter::assembly(const Twine &Text) {
  build(TargetOpcode::INLINEASM)
      .addExternalSymbol(
          Block.getParent()->createExternalSymbolName(Text.str()))
      .addImm(InlineAsm::Extra_HasSideEffects | InlineAsm::Extra_MayLoad);
}

void Emitter::probeAboveSP(int64_t Size, int64_t PageSize) {
  bool Wide = X86.is64Bit();
  assembly(formatv("xor {1}, {1}\n"
                   "1:\tadd $${2}, {1}\n"
                   "\ttestb $$0, ({0},{1})\n"
                   "\tcmp $${3}, {1}\n"
                   "\tjb 1b",
                   Wide ? "%rsp" : "%esp", Wide ? "%r11" : "%ecx", PageSize,
                   Size / PageSize * PageSize));
}

void Emitter::skipWideArguments() {
  bool Wide = X86.is64Bit();
  assembly(formatv("mov {4}({1}), {2}\n"
                   "\tcmpl $${5}, ({2})\n"
                   "\tjne 1f\n"
                   "\tmov 4({2}), {3}\n"
                   "\tlea ({0},{2}), {0}\n"
                   "1:",
                   Wide ? "%rsp" : "%esp", Wide ? "%rbp" : "%ebp",
                   Wide ? "%r11" : "%ecx", Wide ? "%r11d" : "%ecx",
                   X86.WordSize, MVX_STRING(MVX_WIDE_CALL_OPCODE)));
}

static AnalysisID findPass(StringRef Name) {
  if (const PassInfo *Info = PassRegistry::getPassRegistry()->getPassInfo(Name))
    return Info->getTypeInfo();
  missing(Name);
}

AnalysisID pushArgumentsPass() { return findPass("x86-cf-opt"); }

AnalysisID passBeforePushArguments() { return findPass("x86-optimize-leas"); }

} // namespace mvx::x86
