//===- Crossing.h - Calls between upward code and prebuilt code -----------===//
//
// The steps that --libc=system adds, in the order in which they run. The frames
// are the same as without it. runtime/abi/crossing.h shows the code.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_LLVM_PASSES_REVERSESTACK_CROSSING_H
#define MVX_LLVM_PASSES_REVERSESTACK_CROSSING_H

#include "llvm/ADT/StringRef.h"
#include <string>

namespace llvm {
class Function;
class GlobalValue;
class MachineFunction;
class Module;
class TargetMachine;
} // namespace llvm

namespace mvx {

/// Decides which functions get a downward entry.
void prepareCrossing(llvm::Module &M, const llvm::TargetMachine &TM);

/// Adapts va_start, __builtin_longjmp and calls that return twice.
void prepareCrossing(llvm::Function &F);

/// Before register allocation: gives __mvx_call_twice its registers.
void freeRegistersForSetjmp(llvm::MachineFunction &MF);

/// Before the frame is planned: keeps the size of the stack arguments.
void noteIncomingArguments(llvm::MachineFunction &MF);

/// Tells the runtime wherever control arrives without a call or a return.
void resumeAtLandings(llvm::MachineFunction &MF);

/// Sends each call through the runtime, unless its target is surely upward.
void routeCalls(llvm::MachineFunction &MF);

void addDownwardEntry(llvm::MachineFunction &MF);

enum class EntryKind {
  /// Only upward code of this module calls the function.
  None,
  /// Upward callers skip it.
  Skipped,
  /// Upward callers go through it too, as if the function were downward.
  Always,
};

EntryKind entryOf(const llvm::Function &F);

bool returnsTwice(const llvm::Function &F);

/// The downward function that finds the thread-local \p Variable.
std::string finderOf(const llvm::GlobalValue &Variable);

/// \p Name as the assembler reads it, whatever characters it has.
std::string quoteSymbol(llvm::StringRef Name);

} // namespace mvx

#endif // MVX_LLVM_PASSES_REVERSESTACK_CROSSING_H
