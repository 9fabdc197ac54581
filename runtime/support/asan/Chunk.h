//===- Chunk.h - A heap block as ASan's runtime knows it --------*- C -*-===//
//
// Our blocks have the runtime's own header, red zones and shadow. So its
// reports describe them, and it judges a wrong free() of one, without knowing
// that they are ours. Options.c checks the header's layout before the first is
// made.
//
//     | red zone ... header | the program's bytes ... rest | next red zone
//     ^ chunk               ^ block
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SUPPORT_ASAN_CHUNK_H
#define MVX_SUPPORT_ASAN_CHUNK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define LIKELY(Condition) __builtin_expect(!!(Condition), 1)

enum State { Allocated = 2, Quarantined = 3 };
enum Source { ByMalloc = 1, ByNew = 2, ByArrayNew = 3 };

struct Header {
  uint8_t State;
  /// See kindOf().
  uint8_t Kind;
  uint16_t SizeHigh;
  uint32_t SizeLow;
  /// A thread's number and a stack's, in the high and the low half. Once the
  /// block is freed, its first word has another pair.
  uint64_t Context;
};

/// What the runtime passes to each function of its allocator.
struct Trace {
  const uintptr_t *Frames;
  uint32_t Count, Tag;
};

INLINE struct Header *headerOf(uintptr_t Block) {
  return (struct Header *)Block - 1;
}

INLINE size_t sizeOf(uintptr_t Block) {
  return (size_t)headerOf(Block)->SizeHigh << 32 | headerOf(Block)->SizeLow;
}

INLINE uint8_t kindOf(enum Source From, size_t Alignment) {
  unsigned Log = Alignment < 8     ? 0
                 : Alignment > 512 ? 7
                                   : __builtin_ctzl(Alignment) - 2;
  return From | Log << 4;
}

INLINE size_t redZoneOf(size_t Size) {
  return Size <= 64 - 16            ? 16
         : Size <= 128 - 32         ? 32
         : Size <= 512 - 64         ? 64
         : Size <= 4096 - 128       ? 128
         : Size <= (1 << 14) - 256  ? 256
         : Size <= (1 << 15) - 512  ? 512
         : Size <= (1 << 16) - 1024 ? 1024
                                    : 2048;
}

enum { RedZoneMark = 0xfa, FreedMark = 0xfd, Granule = 8, PageSize = 4096 };

INLINE uint8_t *shadowOf(uintptr_t Address) {
  return (uint8_t *)(Address / Granule + 0x7fff8000);
}

INLINE uintptr_t alignUp(uintptr_t Value, uintptr_t Alignment) {
  return (Value + Alignment - 1) & -Alignment;
}

/// glibc's fortified functions are the plain ones, but are not intercepted.
void *fillUnchecked(void *, int, size_t, size_t) __asm__("__memset_chk");
void *copyUnchecked(void *, const void *, size_t,
                    size_t) __asm__("__memmove_chk");
#define NO_LIMIT (SIZE_MAX - 1)

INLINE void fill(uint8_t *To, uint8_t Byte, size_t Count) {
#define FILL_ENDS(Size)                                                        \
  (__builtin_memset_inline(To, Byte, Size),                                    \
   __builtin_memset_inline(To + Count - (Size), Byte, Size))
  if (Count < 4) {
    if (Count)
      To[0] = To[Count / 2] = To[Count - 1] = Byte;
  } else if (Count <= 8) {
    FILL_ENDS(4);
  } else if (Count <= 16) {
    FILL_ENDS(8);
  } else if (Count <= 32) {
    FILL_ENDS(16);
  } else if (Count <= 64) {
    FILL_ENDS(32);
  } else {
    fillUnchecked(To, Byte, Count, NO_LIMIT);
  }
#undef FILL_ENDS
}

#endif // MVX_SUPPORT_ASAN_CHUNK_H
