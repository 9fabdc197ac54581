//===- StackTracker.h - Follows SP through finished machine code ----------===//
//
// The last line of defence. Stock passes that run after ours believe in a
// downward stack, so nothing that writes SP is taken on trust: each such
// instruction must be understood, calls must find SP parked, returns must find
// it at the return address, and nothing may go below a linkage area.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_LLVM_PASSES_REVERSESTACK_STACKTRACKER_H
#define MVX_LLVM_PASSES_REVERSESTACK_STACKTRACKER_H

#include "llvm-passes/X86/Machine.h"
#include <optional>

namespace mvx {

struct StackState {
  /// SP less its value on entry. After an alloca or in a floating frame it is
  /// not Exact, and counts as if SP had been parked by a constant.
  int64_t Offset = 0;
  bool Exact = true;
  /// Paths with different stacks meet here, as they may before a trap.
  bool Unknown = false;
  bool HasFP = false;
  /// The registers that the prologue has pushed, from the return address down.
  llvm::SmallVector<llvm::Register, 6> Pushed;

  bool operator==(const StackState &) const = default;
};

class StackTracker {
public:
  explicit StackTracker(const llvm::MachineFunction &MF);

  /// Checks the whole function, and reports the first fault as an error.
  bool verify();

  /// The state where \p Block begins, if control can get there.
  const std::optional<StackState> &
  onEntry(const llvm::MachineBasicBlock &Block) const {
    return Entries[Block.getNumber()];
  }

  /// Moves \p State past \p MI. Returns what is wrong with it, if anything.
  const char *step(const llvm::MachineInstr &MI, StackState &State) const;

private:
  const char *moveSP(const llvm::MachineInstr &MI, StackState &State) const;
  bool merge(const llvm::MachineBasicBlock &Block, const StackState &State);

  const llvm::MachineFunction &MF;
  const x86::Machine &X86;
  int64_t Parked;
  std::vector<std::optional<StackState>> Entries;
};

} // namespace mvx

#endif // MVX_LLVM_PASSES_REVERSESTACK_STACKTRACKER_H
