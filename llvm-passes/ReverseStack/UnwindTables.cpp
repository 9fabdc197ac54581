//===- UnwindTables.cpp - Call-frame information for upward code ----------===//
//
// The canonical frame address (CFA) is the frame's origin, as usual, but it is
// now below a parked SP, which takes DWARF's signed forms.
//
// gdb ends a backtrace at a caller whose CFA is lower than its callee's, which
// on an upward stack is every caller. To gdb the CFA is only a frame's name, so
// code with debug information gives the negated origin instead, and negates it
// again in each register's rule. That is longer, hence not the only form.
//
//===----------------------------------------------------------------------===//

#include "llvm-passes/ReverseStack/UnwindTables.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCDwarf.h"
#include "llvm/Support/LEB128.h"

using namespace llvm;
using namespace llvm::dwarf;

namespace mvx {

template <typename... Bytes> static std::string bytes(Bytes... Values) {
  return {static_cast<char>(Values)...};
}

static std::string signedNumber(int64_t Value) {
  std::string Text;
  raw_string_ostream OS(Text);
  encodeSLEB128(Value, OS);
  return Text;
}

/// An expression after its length. Ours are all shorter than 128 bytes.
static std::string block(const std::string &Expression) {
  return bytes(Expression.size()) + Expression;
}

namespace {

class TableWriter {
public:
  explicit TableWriter(MachineFunction &MF)
      : MF(MF), X86(x86::Machine::of(MF)),
        TRI(*MF.getSubtarget().getRegisterInfo()),
        Negated(!MF.getFunction().getParent()->debug_compile_units().empty()) {}

  void write(const StackTracker &Tracker);

private:
  /// The CFA is Base + Offset.
  struct Rule {
    Register Base;
    int64_t Offset = 0;
    bool operator==(const Rule &) const = default;
  };

  void add(const MCCFIInstruction &Instruction);
  void addBytes(const std::string &Raw);
  void startEntry();
  void describeCFA(Rule Wanted);
  void describeSlot(Register Reg, int64_t Depth);
  void describe(const StackState &State);
  void forgetUnsaved(const StackState &State);

  unsigned number(Register Reg) const {
    return TRI.getDwarfRegNum(Reg, /*isEH=*/true);
  }

  MachineFunction &MF;
  const x86::Machine &X86;
  const TargetRegisterInfo &TRI;
  bool Negated;

  MachineBasicBlock *Block = nullptr;
  MachineBasicBlock::iterator At;
  /// What the table says so far.
  Rule CFA;
  SmallVector<Register, 6> Saved;
};

} // namespace

void TableWriter::add(const MCCFIInstruction &Instruction) {
  BuildMI(*Block, At, DebugLoc(),
          MF.getSubtarget().getInstrInfo()->get(TargetOpcode::CFI_INSTRUCTION))
      .addCFIIndex(MF.addFrameInst(Instruction));
}

void TableWriter::addBytes(const std::string &Raw) {
  add(MCCFIInstruction::createEscape(nullptr, Raw));
}

void TableWriter::startEntry() {
  CFA = {X86.SP, X86.WordSize};
  Saved.clear();
  if (!Negated)
    return;
  CFA = {};
  addBytes(bytes(DW_CFA_val_expression, number(X86.SP)) +
           block(bytes(DW_OP_neg)));
  describeSlot(TRI.getRARegister(), X86.WordSize);
}

void TableWriter::describeCFA(Rule Wanted) {
  Rule Old = std::exchange(CFA, Wanted);
  if (Old == Wanted)
    return;
  unsigned Base = number(Wanted.Base);
  std::string Factored = signedNumber(Wanted.Offset / -X86.WordSize);
  if (Negated)
    addBytes(bytes(DW_CFA_def_cfa_expression) +
             block(bytes(DW_OP_breg0 + Base) + signedNumber(Wanted.Offset) +
                   bytes(DW_OP_neg)));
  else if (Wanted.Offset < 0)
    addBytes(Old.Base == Wanted.Base
                 ? bytes(DW_CFA_def_cfa_offset_sf) + Factored
                 : bytes(DW_CFA_def_cfa_sf, Base) + Factored);
  else if (Old.Base == Wanted.Base)
    add(MCCFIInstruction::cfiDefCfaOffset(nullptr, Wanted.Offset));
  else if (Old.Offset == Wanted.Offset)
    add(MCCFIInstruction::createDefCfaRegister(nullptr, Base));
  else
    add(MCCFIInstruction::cfiDefCfa(nullptr, Base, Wanted.Offset));
}

/// \p Reg is saved \p Depth bytes below the origin.
void TableWriter::describeSlot(Register Reg, int64_t Depth) {
  if (Negated)
    addBytes(bytes(DW_CFA_expression, number(Reg)) +
             block(bytes(DW_OP_plus_uconst, Depth, DW_OP_neg)));
  else
    add(MCCFIInstruction::createOffset(nullptr, number(Reg), -Depth));
}

void TableWriter::describe(const StackState &State) {
  describeCFA(State.HasFP ? Rule{X86.FP, 2 * X86.WordSize}
                          : Rule{X86.SP, X86.WordSize - State.Offset});
  // A register is still itself while it is being pushed, so all can wait until
  // SP leaves the linkage area or FP changes, which makes the table shorter.
  bool StillPushing = At != Block->end() &&
                      At->getFlag(MachineInstr::FrameSetup) &&
                      X86.effectOnSP(*At).Kind == x86::SPEffect::Push;
  while (!StillPushing && Saved.size() < State.Pushed.size()) {
    Saved.push_back(State.Pushed[Saved.size()]);
    describeSlot(Saved.back(),
                 X86.WordSize * static_cast<int64_t>(1 + Saved.size()));
  }
}

/// A slot stays good after its pop, but not on a path that never pushed.
void TableWriter::forgetUnsaved(const StackState &State) {
  while (Saved.size() > State.Pushed.size())
    add(MCCFIInstruction::createRestore(nullptr, number(Saved.pop_back_val())));
}

void TableWriter::write(const StackTracker &Tracker) {
  for (MachineBasicBlock &Current : MF) {
    Block = &Current;
    At = Current.begin();
    if (Current.isEntryBlock() || Current.isBeginSection())
      startEntry();
    std::optional<StackState> State = Tracker.onEntry(Current);
    if (!State || State->Unknown)
      continue;
    forgetUnsaved(*State);
    for (; At != Current.end(); ++At) {
      if (At->isMetaInstruction())
        continue;
      describe(*State);
      Tracker.step(*At, *State);
    }
  }
}

void writeUnwindTables(MachineFunction &MF, const StackTracker &Tracker) {
  for (MachineBasicBlock &Block : MF)
    for (MachineInstr &MI : make_early_inc_range(Block))
      if (MI.isCFIInstruction())
        MI.eraseFromParent();
  if (MF.needsFrameMoves())
    TableWriter(MF).write(Tracker);
}

} // namespace mvx
