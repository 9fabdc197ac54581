//===- Frame.h - The plan of one function's upward frame ---------------===//
//
// planFrame() decides, and the other functions here rewrite the code to match.
// Together they replace LLVM's PrologEpilogInserter.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_LLVM_PASSES_REVERSESTACK_FRAME_H
#define MVX_LLVM_PASSES_REVERSESTACK_FRAME_H

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"

namespace mvx {

/// Offsets count from the frame's origin; see FrameAllocator.h.
struct Frame {
  bool HasFP = false;
  /// Callee-saved registers that go into the linkage area, after FP if it is
  /// in use, and those of wider conventions that need a slot in the frame.
  llvm::SmallVector<llvm::Register, 6> Pushed;
  llvm::SmallVector<llvm::CalleeSavedInfo, 0> Stored;

  /// SP after the pushes, and in the function's body. They are equal in a small
  /// leaf function, which keeps its locals in the red zone.
  int64_t PushedSP = 0, BodySP = 0;

  /// In a floating frame the distance from the origin to the locals is known
  /// only at run time, because they are over-aligned or follow variable
  /// arguments. They, and BodySP, then count from the base of the locals, which
  /// is at least ArgumentsEnd above the origin.
  bool Floats = false;
  bool ReadsVariableArguments = false;
  int64_t ArgumentsEnd = 0;
  llvm::Align Alignment;

  /// The offset of each frame index.
  llvm::DenseMap<int, int64_t> Offsets;
};

/// The size of the stack arguments that the function declares. planFrame()
/// changes what this is computed from.
int64_t endOfIncomingArguments(const llvm::MachineFrameInfo &MFI);

/// Chooses the registers to save and places every object. Also records the
/// result in the function's MachineFrameInfo, for debug information.
Frame planFrame(llvm::MachineFunction &MF);

void insertPrologueAndEpilogues(llvm::MachineFunction &MF, const Frame &Plan);

/// Replaces frame indices by addresses, and call-frame pseudos by whatever
/// keeps SP parked at each call.
void resolveFrameReferences(llvm::MachineFunction &MF, const Frame &Plan);

/// What the last pass must know of a call. It rides on the instruction, so it
/// survives the merging and copying of blocks in between.
struct CallNote {
  /// The size of the stack arguments if the call is wide or may cross between
  /// stacks, otherwise 0.
  int64_t Size = 0;
  int64_t CalleePops = 0;

  void attachTo(llvm::MachineInstr &Call) const;
  static CallNote of(const llvm::MachineInstr &Call);
  static void removeFrom(llvm::MachineInstr &Call);
};

} // namespace mvx

#endif // MVX_LLVM_PASSES_REVERSESTACK_FRAME_H
