//===- Store.h - The memory of our allocator for ASan -----------*- C -*-===//
//
// Chunks move in batches, each of one size class: from fresh memory to a
// thread, from the thread that frees them to the quarantine, and from there to
// a thread again. Only those moves take a lock, and the leader's order among
// threads. A chunk is not touched on its way, and stays poisoned until it is
// used again.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SUPPORT_ASAN_STORE_H
#define MVX_SUPPORT_ASAN_STORE_H

#include "runtime/support/asan/Chunk.h"

#pragma GCC visibility push(hidden)

/// The classes are the runtime's, and so is the distance between their regions.
enum { ClassCount = 53, LargestChunk = 1 << 17, RegionLog = 35 };
enum { BatchSize = 250, ChunkUnit = 16 };

struct Batch {
  struct Batch *Next;
  /// What it counts for in the quarantine.
  size_t Bytes;
  /// Class 0 is one large block.
  uint16_t Class, Used, Count;
  /// In the class's region, in units.
  union {
    uint32_t Chunks[BatchSize];
    uintptr_t Large;
  };
};

/// Where the regions start, or 0 if the runtime's own allocator is in use.
extern uintptr_t __mvx_asan_regions;

INLINE unsigned classFor(size_t Size) {
  if (Size <= 256)
    return (Size + 15) / 16;
  unsigned Log = 63 - __builtin_clzl(Size - 1);
  return 17 + (Log - 8) * 4 + ((Size - 1) >> (Log - 2) & 3);
}

INLINE size_t sizeOfClass(unsigned Class) {
  if (Class <= 16)
    return Class * 16;
  return (size_t)(4 + (Class - 16) % 4) << (6 + (Class - 16) / 4);
}

INLINE uintptr_t regionOf(unsigned Class) {
  return __mvx_asan_regions + ((uintptr_t)Class << RegionLog);
}

/// At least ClassCount if the address is in no region.
INLINE size_t classAt(uintptr_t Address) {
  return (Address - __mvx_asan_regions) >> RegionLog;
}

void __mvx_asan_open_store(size_t QuarantineSize);

/// Gives \p Spent, if any, for a batch that has chunks left, or for null.
struct Batch *__mvx_asan_refill(unsigned Class, struct Batch *Spent);
/// Takes back a batch from __mvx_asan_refill().
void __mvx_asan_return(struct Batch *Unspent);
/// Puts \p Freed, if any, in the quarantine. Returns an empty batch if wanted.
struct Batch *__mvx_asan_quarantine(struct Batch *Freed, bool WantsAnother);
void __mvx_asan_empty_quarantine(void);

/// A large block has a mapping to itself. Returns it with its shadow, or 0.
uintptr_t __mvx_asan_map_large(size_t Size, size_t Alignment);
bool __mvx_asan_is_large(uintptr_t Block);
void __mvx_asan_quarantine_large(uintptr_t Block);

/// The block of ours to which \p Address belongs, red zones included, or 0.
uintptr_t __mvx_asan_block_at(uintptr_t Address);
size_t __mvx_asan_mapped_bytes(void);

#pragma GCC visibility pop

#endif // MVX_SUPPORT_ASAN_STORE_H
