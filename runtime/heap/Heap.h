//===- Heap.h - The allocator of --diversify=heap ---------------*- C -*-===//
//
// Each variant has the same blocks in other places, among other bytes:
//
//                      even variants              odd variants
//     fresh slots      ascend: a b c              descend: c b a
//     a freed slot     is used again at once      waits for up to 127 others
//     all other bytes  0xc1, 0xc5, ...            0xc3, 0xc7, ...
//
// A new block is zero in all, so a correct program cannot tell them apart. At
// least one byte of the variant's filler follows and precedes each block. It is
// checked when the block is freed, and a free slot's when that is used again.
// What the allocator knows of a block lies elsewhere.
//
// Nothing here makes a call that the monitor compares, or takes an ordered
// lock.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_HEAP_HEAP_H
#define MVX_HEAP_HEAP_H

#include "runtime/abi/heap.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/// Weak, so that the compiler allows for 0.
extern const char variantSymbol[] __asm__(MVX_HEAP_VARIANT_SYMBOL)
    __attribute__((weak));
#define VARIANT ((unsigned)(uintptr_t)variantSymbol)
#define IS_ODD (VARIANT % 2)
#define FILLER ((uint8_t)(0xc1 + 2 * VARIANT))

#pragma GCC visibility push(hidden)

enum { Unit = 16, PageSize = 4096 };

INLINE uintptr_t alignUp(uintptr_t value, uintptr_t alignment) {
  return (value + alignment - 1) & -alignment;
}

//===----------------------------------------------------------------------===//
// Classes. They step by a unit, and from FineLimit by eighths of a power of
// two. The aligned ones are the powers of two from 32, for alignments up to a
// page.
//===----------------------------------------------------------------------===//

enum {
  FineLog = 9,
  FineLimit = 1 << FineLog,
  LargestSlotLog = 18,
  LargestSlot = 1 << LargestSlotLog,
  FirstAligned = FineLimit / Unit + (LargestSlotLog - FineLog) * 8,
  ClassCount = FirstAligned + 12,
  LargestAligned = 32 << (ClassCount - FirstAligned - 1),
  HugeClass = ClassCount,
};

/// For a block of \p size bytes and one of filler. It is the same in all
/// variants, since a program can see whether realloc() moves a block.
INLINE unsigned classFor(size_t size) {
  if (LIKELY(size < FineLimit))
    return size / Unit;
  unsigned log = 8 * sizeof(long) - 1 - __builtin_clzl(size);
  return FineLimit / Unit + (log - FineLog) * 8 + (size >> (log - 3) & 7);
}

INLINE size_t slotSizeOf(unsigned class) {
  if (class >= FirstAligned)
    return (size_t)32 << (class - FirstAligned);
  unsigned coarse = class - FineLimit / Unit;
  size_t size = class < FineLimit / Unit
                    ? (class + 1) * (size_t)Unit
                    : (size_t)(9 + coarse % 8) << (FineLog - 3 + coarse / 8);
  // Further pairs of variants keep their blocks further apart.
  return size + VARIANT / 2 % 4 * Unit;
}

//===----------------------------------------------------------------------===//
// Spans.c
//===----------------------------------------------------------------------===//

/// A slot's state. Any other value is Taken plus the bytes of filler in it.
enum { InSpan, Freed, Taken = Freed };

/// Pages with slots of one class, or with one huge block.
struct Span {
  char *firstSlot;
  size_t slotSize;
  /// 2^32 / slotSize, rounded up.
  uint32_t inverse;
  uint16_t class, slotCount;
  /// How many slots have been filled, and how many are in the span's keeping.
  uint16_t carved, freeCount;
  /// No earlier slot, in the variant's order, is in its keeping.
  uint16_t searchFrom;

  char *pages;
  size_t size;
  /// A huge block's.
  size_t blockSize;
  struct Span *next, **link, *older;
  uint16_t states[];
};

struct Slot {
  char *start;
  uint16_t *state;
};

enum { LeafLog = 18, AddressBits = sizeof(void *) == 8 ? 47 : 32 };
enum { LeafCount = 1 << (AddressBits - 12 - LeafLog) };
extern struct Span **__mvx_heap_leaves[LeafCount];
/// Each record that was ever made. One that is not in use has no slots.
extern struct Span *__mvx_heap_newest_span;

INLINE struct Span *spanAt(const void *address) {
  uintptr_t page = (uintptr_t)address / PageSize;
  struct Span **leaf =
      page >> LeafLog < LeafCount ? __mvx_heap_leaves[page >> LeafLog] : NULL;
  return LIKELY(leaf) ? leaf[page % (1 << LeafLog)] : NULL;
}

/// The place of the slot that comes \p nth in this variant's order.
INLINE unsigned inOrder(const struct Span *span, unsigned nth) {
  return IS_ODD ? span->slotCount - 1 - nth : nth;
}

void __mvx_heap_lock(void);
void __mvx_heap_unlock(void);

/// Fills \p slots so that the first to use comes last. Returns how many.
unsigned __mvx_heap_take(unsigned class, struct Slot *slots, unsigned wanted);
void __mvx_heap_give(const struct Slot *slots, unsigned count);

/// These need the lock.
void *__mvx_heap_record(size_t size);
struct Span *__mvx_heap_new_span(unsigned class, unsigned slotCount);
void __mvx_heap_drop_span(struct Span *span);
bool __mvx_heap_enter(struct Span *span, const char *start, size_t size);

//===----------------------------------------------------------------------===//
// Pages.c. None of these changes errno.
//===----------------------------------------------------------------------===//

/// Maps \p size bytes between two inaccessible pages. Returns null on failure.
char *__mvx_heap_map(size_t size);
void __mvx_heap_unmap(char *start, size_t size);
void __mvx_heap_discard(char *start, size_t size);
/// Unmaps them later. Until then they are inaccessible.
void __mvx_heap_retire(char *start, size_t size);
bool __mvx_heap_move(char *from, char *to, size_t size);

//===----------------------------------------------------------------------===//
// Huge.c: blocks that have a mapping to themselves.
//===----------------------------------------------------------------------===//

void *__mvx_heap_allocate_huge(size_t size, size_t alignment);
void __mvx_heap_free_huge(struct Span *span);
/// \p size is huge too. Returns null on failure.
void *__mvx_heap_resize_huge(struct Span *span, size_t size);

//===----------------------------------------------------------------------===//
// Faults.c
//===----------------------------------------------------------------------===//

_Noreturn void __mvx_heap_report(const char *what, const void *block);
/// Reports if the filler on either side of the block has changed.
void __mvx_heap_check_ends(const char *block, size_t size);
/// Checks every block and free slot. No other thread may use the heap.
void __mvx_heap_check_all(void);

#define WROTE_FREED "write to freed or unallocated memory, in the block at"

#pragma GCC visibility pop

#endif // MVX_HEAP_HEAP_H
