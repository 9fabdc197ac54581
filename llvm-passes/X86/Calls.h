//===- Calls.h - The x86-64 code of calls that may cross stacks -----------===//

#ifndef MVX_LLVM_PASSES_X86_CALLS_H
#define MVX_LLVM_PASSES_X86_CALLS_H

#include "llvm/CodeGen/MachineInstr.h"
#include <optional>

namespace llvm {
class CallInst;
} // namespace llvm

namespace mvx::x86 {

/// How a call goes through the runtime.
struct Route {
  llvm::StringLiteral Bridge;
  /// The word that describes the stack arguments, if the bridge wants it.
  std::optional<uint32_t> Arguments = {};
  /// In assembly. Empty for a call by pointer.
  std::string Target = {};
};

class Calls {
public:
  static const Calls &of(const llvm::MachineFunction &MF);

  /// The registers in which __mvx_call_twice keeps its state.
  llvm::SmallVector<llvm::Register, 4> KeptBySetjmp;

  /// The global or symbol that \p Call calls, or null.
  const llvm::MachineOperand *namedTarget(const llvm::MachineInstr &Call) const;

  /// The variable for which \p MI calls __tls_get_addr, or null.
  const llvm::GlobalValue *
  threadLocalFoundBy(const llvm::MachineInstr &MI) const;
  bool usesDescriptor(const llvm::MachineInstr &MI) const;

  /// Whether a convention passes or preserves r11, which every bridge changes.
  bool needsScratch(const llvm::MachineInstr &Call) const;
  bool needsScratch(const llvm::MachineFunction &MF) const;
  /// The same for r10, which the short bridge changes.
  bool needsSecondScratch(const llvm::MachineInstr &Call) const;

  /// May erase \p Call.
  void reroute(llvm::MachineInstr &Call, const Route &Way) const;

  /// Calls \p Routine as soon as control has arrived at \p Block.
  void callFirst(llvm::MachineBasicBlock &Block, llvm::StringRef Routine) const;

  void addEntry(llvm::MachineFunction &MF, bool CanBeSkipped,
                std::optional<uint32_t> Arguments) const;

private:
  explicit Calls(const llvm::MachineFunction &MF);

  void loadPointer(llvm::MachineInstr &Call) const;

  llvm::Register R10, R11;
  unsigned Call, Jump, ConditionalJump, Move, Load, BranchTarget;
  unsigned FindVariable, FindModule, FindByDescriptor;
};

/// File-level assembly for a downward function \p Name that returns the address
/// of the thread-local \p Variable, or of its module's block.
std::string threadLocalFinder(llvm::StringRef Name, llvm::StringRef Variable,
                              bool WantsModule);

/// Calls __mvx_leaving before \p Jump, a __builtin_longjmp.
void announceLongJump(llvm::CallInst &Jump);

} // namespace mvx::x86

#endif // MVX_LLVM_PASSES_X86_CALLS_H
