//===- UnwindTables.h - Call-frame information for upward code ------------===//

#ifndef MVX_LLVM_PASSES_REVERSESTACK_UNWINDTABLES_H
#define MVX_LLVM_PASSES_REVERSESTACK_UNWINDTABLES_H

#include "llvm-passes/ReverseStack/StackTracker.h"

namespace mvx {

/// Replaces the function's CFI by a description of what \p Tracker has found,
/// true at every instruction.
void writeUnwindTables(llvm::MachineFunction &MF, const StackTracker &Tracker);

} // namespace mvx

#endif // MVX_LLVM_PASSES_REVERSESTACK_UNWINDTABLES_H
