//===- FrameAllocator.h - Where things go in an upward frame --------------===//
//
// Pure arithmetic. Offsets count from the frame's origin, which is SP as it was
// just before the call. With 8-byte words, 16 bytes of stack arguments, an int
// and a char[20]:
//
//     -64..-8   saved registers (the caller's linkage area)
//      -8..0    return address
//       0..16   arguments
//      16..20   the int
//      20..40   the array
//      48..112  linkage area for our callees; SP is parked at 112
//
// The objects mirror a downward frame. One that would sit at OD from the base
// of the locals sits at OU = -OD - OS, its size OS rounded up to its alignment.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_LLVM_PASSES_REVERSESTACK_FRAMEALLOCATOR_H
#define MVX_LLVM_PASSES_REVERSESTACK_FRAMEALLOCATOR_H

#include "runtime/abi/upward.h"
#include "llvm/Support/Alignment.h"
#include <cstdint>

namespace mvx {

inline int64_t linkageSize(int64_t WordSize) {
  return WordSize == 8 ? MVX_LINKAGE_SIZE_X86_64 : MVX_LINKAGE_SIZE_I386;
}

class FrameAllocator {
public:
  /// Locals begin at \p Base, above the incoming arguments.
  FrameAllocator(int64_t WordSize, int64_t Base)
      : Linkage(linkageSize(WordSize)), End(Base) {}

  /// Places an object above all earlier ones and returns its offset.
  int64_t place(uint64_t Size, llvm::Align Alignment) {
    auto Offset = static_cast<int64_t>(llvm::alignTo(End, Alignment));
    End = Offset + static_cast<int64_t>(Size);
    return Offset;
  }

  /// The first free byte.
  int64_t end() const { return End; }

  /// Where SP must be for a call: past the locals and an empty linkage area.
  int64_t parkedSP(llvm::Align Alignment) const {
    return static_cast<int64_t>(llvm::alignTo(End + Linkage, Alignment));
  }

  /// Whether signals spare the whole frame while SP stays below it, anywhere in
  /// the caller's linkage area.
  bool fitsRedZone() const { return Linkage + End <= MVX_RED_ZONE_SIZE; }

private:
  int64_t Linkage, End;
};

} // namespace mvx

#endif // MVX_LLVM_PASSES_REVERSESTACK_FRAMEALLOCATOR_H
