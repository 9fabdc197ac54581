//===- Huge.c - Blocks that have a mapping to themselves ------------------===//
//
//     guard | filler, block, filler to the page's end | room to grow | guard
//
// An even variant unmaps a freed one. An odd variant keeps its addresses for a
// while, inaccessible.
//
//===----------------------------------------------------------------------===//

#include "runtime/heap/Heap.h"

#include <string.h>

static size_t capacityFor(size_t size) {
  unsigned log = 8 * sizeof(long) - 1 - __builtin_clzl(size | LargestSlot);
  return alignUp(size + 1,
                 size < LargestSlot ? PageSize : (size_t)1 << (log - 3));
}

static void setSize(struct Span *span, size_t size) {
  char *end = span->firstSlot + size;
  memset(end, FILLER, alignUp((uintptr_t)end + 1, PageSize) - (uintptr_t)end);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  span->blockSize = size;
}

void *__mvx_heap_allocate_huge(size_t size, size_t alignment) {
  size_t total = 0;
  if (size > PTRDIFF_MAX ||
      __builtin_add_overflow(capacityFor(size), alignUp(alignment, PageSize),
                             &total) ||
      total > SIZE_MAX - 2 * (size_t)PageSize)
    return NULL;
  __mvx_heap_lock();
  char *pages = __mvx_heap_map(total);
  char *block = (char *)alignUp((uintptr_t)pages + 1, alignment);
  struct Span *span = pages ? __mvx_heap_new_span(HugeClass, 1) : NULL;
  if (span && __mvx_heap_enter(span, block, 1)) {
    span->pages = pages;
    span->size = total;
    span->firstSlot = block;
    span->slotSize = capacityFor(size);
    memset(block - Unit, FILLER, Unit);
    setSize(span, size);
    span->slotCount = span->carved = 1;
  } else {
    block = NULL;
    if (span)
      __mvx_heap_drop_span(span);
    if (pages)
      __mvx_heap_unmap(pages, total);
  }
  __mvx_heap_unlock();
  return block;
}

static void release(struct Span *span) {
  __mvx_heap_lock();
  __mvx_heap_enter(NULL, span->firstSlot, 1);
  __mvx_heap_drop_span(span);
  (IS_ODD ? __mvx_heap_retire : __mvx_heap_unmap)(span->pages, span->size);
  __mvx_heap_unlock();
}

void __mvx_heap_free_huge(struct Span *span) {
  __mvx_heap_check_ends(span->firstSlot, span->blockSize);
  release(span);
}

void *__mvx_heap_resize_huge(struct Span *span, size_t size) {
  char *old = span->firstSlot;
  size_t oldSize = span->blockSize, kept = size < oldSize ? size : oldSize;
  __mvx_heap_check_ends(old, oldSize);
  if (size <= PTRDIFF_MAX && capacityFor(size) == span->slotSize) {
    setSize(span, size);
    memset(old + kept, 0, size - kept);
    return old;
  }
  char *block = __mvx_heap_allocate_huge(size, Unit);
  if (!block)
    return NULL;
  // The kernel moves whole pages faster, and without needing them twice.
  span->carved = 0;
  size_t moved = (Unit + kept) / PageSize * PageSize;
  if ((uintptr_t)old % PageSize != Unit || !moved ||
      !__mvx_heap_move(old - Unit, block - Unit, moved))
    moved = Unit;
  memcpy(block + moved - Unit, old + moved - Unit, kept - (moved - Unit));
  release(span);
  return block;
}
