//===- Machine.h - The x86 instructions that frames are made of -----------===//
//
// LLVM does not install the X86 target's headers, so opcodes, registers and the
// target's own passes are looked up by name. Only this folder knows the names
// and the order of operands.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_LLVM_PASSES_X86_MACHINE_H
#define MVX_LLVM_PASSES_X86_MACHINE_H

#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/Pass.h"

namespace mvx::x86 {

/// What an instruction that writes SP does to it.
struct SPEffect {
  enum {
    Push,    ///< Stores a word below SP; Amount is negative.
    Pop,     ///< Loads a word from SP; Amount is positive.
    Add,     ///< SP += Amount.
    FromFP,  ///< SP = FP + Amount.
    Copy,    ///< SP is loaded from another register or from memory.
    Computed ///< Anything else.
  } Kind;
  int64_t Amount = 0;
};

/// One of the two word sizes.
class Machine {
public:
  static const Machine &of(const llvm::MachineFunction &MF);

  int64_t WordSize;
  llvm::Register SP, FP, BasePointer;
  /// Carries no argument in the C calling conventions, i386's regparm apart.
  llvm::Register Scratch;
  /// The callee-saved registers of the C calling convention.
  llvm::SmallVector<llvm::Register, 6> CalleeSaved;

  bool is64Bit() const { return WordSize == 8; }

  SPEffect effectOnSP(const llvm::MachineInstr &MI) const;

  /// Whether \p MI is `mov %sp, %fp`.
  bool setsUpFP(const llvm::MachineInstr &MI) const;

  /// i386 code finds its own address by `call 1f; 1: pop %reg`, one pseudo.
  /// Spells that out if \p MI is it.
  void expandReadPC(llvm::MachineInstr &MI) const;

  /// Whether \p MI is the call of that pair, which acts as a push.
  bool pushesPC(const llvm::MachineInstr &MI) const;

  /// A pseudo that becomes `push $imm; pop %reg`, at -Oz.
  bool loadsImmediateThroughStack(const llvm::MachineInstr &MI) const;

  /// Left by x86argumentstackrebase where assembly takes the base pointer.
  bool rebasesArguments(const llvm::MachineInstr &MI) const;

  /// Where __builtin_longjmp lands.
  bool isBuiltinSetjmp(const llvm::MachineInstr &MI) const;

  /// Turns the frame index that is operand \p Index into `Offset(Base)`.
  void resolveFrameIndex(llvm::MachineInstr &MI, unsigned Index,
                         llvm::Register Base, int64_t Offset) const;

private:
  friend class Emitter;
  explicit Machine(const llvm::MachineFunction &MF);

  unsigned Push, Pop, Lea, Move, Load, Store, AddImm, SubImm, AndImm;
  unsigned ReadPC, Call32, SmallImm32, SmallImm64, RebaseArguments,
      SetjmpLanding;
};

/// These end the compilation if the target lacks \p Name.
llvm::Register findRegister(const llvm::TargetRegisterInfo &TRI,
                            llvm::StringRef Name);
unsigned findOpcode(const llvm::TargetInstrInfo &TII, llvm::StringRef Name);

/// Inserts instructions before one point in a block.
class Emitter {
public:
  Emitter(llvm::MachineBasicBlock &Block, llvm::MachineBasicBlock::iterator At,
          llvm::DebugLoc Location,
          llvm::MachineInstr::MIFlag Flag = llvm::MachineInstr::NoFlags);

  void push(llvm::Register Source);
  void pop(llvm::Register Target);
  void move(llvm::Register Target, llvm::Register Source);
  void load(llvm::Register Target, llvm::Register Base, int64_t Offset);
  void store(llvm::Register Source, llvm::Register Base, int64_t Offset);

  /// SP = Base + Offset, by LEA, which leaves the flags alone.
  void setSP(llvm::Register Base, int64_t Offset);
  void alignSPDown(uint64_t Alignment);

  /// Assembly text, in which a literal '$' is doubled.
  void assembly(const llvm::Twine &Text);

  /// Reads a byte in each page from SP to SP + Size. Changes flags and Scratch.
  void probeAboveSP(int64_t Size, int64_t PageSize);

  /// Adds to SP the size in the wide-call marker at the return address, if
  /// there is one. Needs FP; changes flags and Scratch.
  void skipWideArguments();

private:
  friend class Machine;
  llvm::MachineInstrBuilder build(unsigned Opcode);

  llvm::MachineBasicBlock &Block;
  llvm::MachineBasicBlock::iterator At;
  llvm::DebugLoc Location;
  llvm::MachineInstr::MIFlag Flag;
  const Machine &X86;
};

/// Of the pseudo that opens a call: how many bytes of arguments get pushed.
inline int64_t bytesPushed(const llvm::MachineInstr &CallFrameSetup) {
  return CallFrameSetup.getOperand(2).getImm();
}

/// Of the pseudo that closes a call: how many bytes the callee has popped.
inline int64_t bytesPopped(const llvm::MachineInstr &CallFrameDestroy) {
  return CallFrameDestroy.getOperand(1).getImm();
}

/// The target feature that keeps x86-fixup-leas from turning LEA on SP to ADD.
inline constexpr llvm::StringLiteral KeepLEAFeature = "+lea-sp";

/// x86-cf-opt, which turns stores of arguments into pushes.
llvm::AnalysisID pushArgumentsPass();
llvm::AnalysisID passBeforePushArguments();

} // namespace mvx::x86

#endif // MVX_LLVM_PASSES_X86_MACHINE_H
