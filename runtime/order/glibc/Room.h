//===- Room.h - The free ranges of a zone of addresses --------------------===//
//
// Pure arithmetic, so the same requests get the same answers in every variant.
// Like the kernel, it hands out the highest range that fits.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ORDER_GLIBC_ROOM_H
#define MVX_ORDER_GLIBC_ROOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct Gap {
  uintptr_t start, end;
};

/// The gaps ascend, and no two touch. One that does not fit counts as used.
struct Room {
  struct Gap *gaps;
  size_t count, capacity;
};

/// The index of the first gap that ends above \p address.
static inline size_t gapAbove(const struct Room *room, uintptr_t address) {
  size_t low = 0, high = room->count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (room->gaps[middle].end > address)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

/// Replaces the gaps from \p first up to \p last by \p count others.
static inline void replaceGaps(struct Room *room, size_t first, size_t last,
                               const struct Gap *others, size_t count) {
  if (room->count - (last - first) + count > room->capacity)
    --count;
  size_t rest = room->count - last, to = first + count;
  if (to < last)
    for (size_t i = 0; i < rest; ++i)
      room->gaps[to + i] = room->gaps[last + i];
  if (to > last)
    for (size_t i = rest; i--;)
      room->gaps[to + i] = room->gaps[last + i];
  for (size_t i = 0; i < count; ++i)
    room->gaps[first + i] = others[i];
  room->count = to + rest;
}

static inline bool isFree(const struct Room *room, struct Gap range) {
  size_t at = gapAbove(room, range.start);
  return at < room->count && room->gaps[at].start <= range.start &&
         range.end <= room->gaps[at].end;
}

static inline void markUsed(struct Room *room, struct Gap range) {
  size_t first = gapAbove(room, range.start), last = first, count = 0;
  while (last < room->count && room->gaps[last].start < range.end)
    ++last;
  if (first == last || range.start >= range.end)
    return;
  struct Gap below = {room->gaps[first].start, range.start};
  struct Gap above = {range.end, room->gaps[last - 1].end}, left[2];
  if (below.start < below.end)
    left[count++] = below;
  if (above.start < above.end)
    left[count++] = above;
  replaceGaps(room, first, last, left, count);
}

/// \p range does not start at 0.
static inline void markFree(struct Room *room, struct Gap range) {
  if (range.start >= range.end)
    return;
  size_t first = gapAbove(room, range.start - 1), last = first;
  for (; last < room->count && room->gaps[last].start <= range.end; ++last) {
    if (room->gaps[last].start < range.start)
      range.start = room->gaps[last].start;
    if (room->gaps[last].end > range.end)
      range.end = room->gaps[last].end;
  }
  replaceGaps(room, first, last, &range, 1);
}

/// Returns 0 if there is none. \p alignment is a power of two.
static inline uintptr_t findRoom(const struct Room *room, size_t size,
                                 size_t alignment) {
  for (size_t i = room->count; i--;) {
    struct Gap gap = room->gaps[i];
    uintptr_t start = (gap.end - size) & -alignment;
    if (gap.end - gap.start >= size && start >= gap.start)
      return start;
  }
  return 0;
}

#endif
