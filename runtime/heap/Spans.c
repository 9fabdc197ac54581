//===- Spans.c - Slots that no thread holds -------------------------------===//
//
// Spans are cut from arenas, upward or downward as slots are. Small classes all
// have spans of one size, so an empty one can serve another class. A larger
// slot has a span to itself. Beyond a reserve, empty spans go back to the
// kernel.
//
//===----------------------------------------------------------------------===//

#include "runtime/heap/Heap.h"

#include <string.h>

#define MIB ((size_t)1 << 20)
enum { SmallSpanSize = 64 << 10, LargestSmallSlot = 8 << 10 };

struct Span **__mvx_heap_leaves[LeafCount];
struct Span *__mvx_heap_newest_span;

/// For each class: spans with a free slot, and records that are not in use.
static struct Span *partial[ClassCount], *unusedRecords[ClassCount + 1];
/// Empty spans that still have their memory, and those that do not. Those of
/// all small classes are under class 0.
static struct Span *warm[ClassCount], *cold[ClassCount];
static size_t warmBytes, usedBytes;

struct Room {
  char *start;
  size_t size;
};

static void push(struct Span **list, struct Span *span) {
  span->next = *list;
  span->link = list;
  if (span->next)
    span->next->link = &span->next;
  *list = span;
}

static struct Span *takeOut(struct Span *span) {
  if (!span)
    return NULL;
  *span->link = span->next;
  if (span->next)
    span->next->link = span->link;
  return span;
}

/// Takes \p size bytes from \p room, which is replaced if it has too few.
static char *cut(struct Room *room, size_t size, size_t roomSize,
                 bool fromTop) {
  for (; room->size < size; roomSize /= 2) {
    size_t wanted = alignUp(roomSize > size ? roomSize : size, PageSize);
    char *start = __mvx_heap_map(wanted);
    if (start)
      *room = (struct Room){start, wanted};
    else if (roomSize <= size)
      return NULL;
  }
  room->size -= size;
  if (fromTop)
    return room->start + room->size;
  room->start += size;
  return room->start - size;
}

void *__mvx_heap_record(size_t size) {
  static struct Room room;
  return cut(&room, alignUp(size, Unit), MIB + usedBytes / 64, false);
}

struct Span *__mvx_heap_new_span(unsigned class, unsigned slotCount) {
  struct Span *span = takeOut(unusedRecords[class]);
  if (span)
    return span;
  span = __mvx_heap_record(sizeof *span + slotCount * sizeof *span->states);
  if (span) {
    span->class = class;
    span->older = __mvx_heap_newest_span;
    __mvx_heap_newest_span = span;
  }
  return span;
}

void __mvx_heap_drop_span(struct Span *span) {
  span->carved = span->slotCount = 0;
  push(&unusedRecords[span->class], span);
}

bool __mvx_heap_enter(struct Span *span, const char *start, size_t size) {
  for (size_t done = 0; done < size; done += PageSize) {
    uintptr_t page = (uintptr_t)(start + done) / PageSize;
    struct Span ***leaf = &__mvx_heap_leaves[page >> LeafLog];
    if (!*leaf)
      *leaf = (struct Span **)__mvx_heap_map(sizeof **leaf << LeafLog);
    if (!*leaf)
      return false;
    (*leaf)[page % (1 << LeafLog)] = span;
  }
  return true;
}

static unsigned sizeGroupOf(unsigned class) {
  return slotSizeOf(class) <= LargestSmallSlot ? 0 : class;
}

static char *findPages(unsigned class, size_t size) {
  struct Span *empty = takeOut(warm[sizeGroupOf(class)]);
  if (empty)
    warmBytes -= size;
  else
    empty = takeOut(cold[sizeGroupOf(class)]);
  if (empty) {
    __mvx_heap_drop_span(empty);
    return empty->pages;
  }
  static struct Room arena;
  return cut(&arena, size, 4 * MIB + usedBytes / 8, IS_ODD);
}

static struct Span *makeSpan(unsigned class) {
  size_t slotSize = slotSizeOf(class);
  // Room for the filler before the first slot.
  size_t lead = class < FirstAligned  ? Unit
                : slotSize < PageSize ? slotSize
                                      : PageSize;
  size_t size =
      sizeGroupOf(class) ? alignUp(lead + slotSize, PageSize) : SmallSpanSize;
  unsigned count = (size - lead) / slotSize;
  struct Span *span = __mvx_heap_new_span(class, count);
  if (!span)
    return NULL;
  char *pages = findPages(class, size);
  if (!pages || !__mvx_heap_enter(span, pages, size)) {
    __mvx_heap_drop_span(span);
    return NULL;
  }
  span->pages = pages;
  span->size = size;
  span->firstSlot = pages + lead;
  span->slotSize = slotSize;
  span->inverse = UINT32_MAX / slotSize + 1;
  span->searchFrom = 0;
  span->slotCount = span->freeCount = count;
  usedBytes += size;
  push(&partial[class], span);
  return span;
}

static struct Slot takeSlot(struct Span *span) {
  while (span->states[inOrder(span, span->searchFrom)] != InSpan)
    ++span->searchFrom;
  unsigned place = inOrder(span, span->searchFrom);
  char *start = span->firstSlot + place * span->slotSize;
  if (span->searchFrom++ == span->carved) {
    size_t before = IS_ODD || place == 0 ? Unit : 0;
    memset(start - before, FILLER, before + span->slotSize);
    ++span->carved;
  }
  span->states[place] = Freed;
  if (--span->freeCount == 0)
    takeOut(span);
  return (struct Slot){start, &span->states[place]};
}

unsigned __mvx_heap_take(unsigned class, struct Slot *slots, unsigned wanted) {
  unsigned left = wanted;
  __mvx_heap_lock();
  while (left && (partial[class] || (left == wanted && makeSpan(class))))
    slots[--left] = takeSlot(partial[class]);
  __mvx_heap_unlock();
  memmove(slots, slots + left, (wanted - left) * sizeof *slots);
  return wanted - left;
}

static void keepEmpty(struct Span *span) {
  span->carved = 0;
  usedBytes -= span->size;
  warmBytes += span->size;
  push(&warm[sizeGroupOf(span->class)], span);
  // With the reserve, a heap that breathes does not fault its pages in anew.
  size_t reserve = 2 * MIB + usedBytes;
  for (unsigned group = ClassCount; warmBytes > reserve && group--;)
    while (warmBytes > reserve && (span = takeOut(warm[group]))) {
      __mvx_heap_discard(span->pages, span->size);
      warmBytes -= span->size;
      push(&cold[group], span);
    }
}

void __mvx_heap_give(const struct Slot *slots, unsigned count) {
  __mvx_heap_lock();
  for (const struct Slot *slot = slots; slot != slots + count; ++slot) {
    struct Span *span = spanAt(slot->start);
    *slot->state = InSpan;
    unsigned nth = inOrder(span, slot->state - span->states);
    if (nth < span->searchFrom)
      span->searchFrom = nth;
    if (span->freeCount++ == 0)
      push(&partial[span->class], span);
    if (span->freeCount == span->slotCount)
      keepEmpty(takeOut(span));
  }
  __mvx_heap_unlock();
}
