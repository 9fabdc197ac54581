//===- Allocator.c - Our allocator for ASan -------------------------------===//

#include "runtime/support/asan/Allocator.h"

#include <pthread.h>
#include <sanitizer/allocator_interface.h>

enum {
  /// The runtime's defaults. Options.c leaves other settings to it.
  FillByte = 0xbe,
  MostFilled = 4096,
  LargestBlockLog = 39,
  /// What the runtime's quarantine adds for each block.
  EntrySize = 8,
  FreedBatchBytes = 128 << 10,
};

/// The result for a request that the runtime must serve.
#define DECLINED (-1L)

uint32_t storeStack(struct Trace)
    INTERNAL("_ZN11__sanitizer13StackDepotPutENS_10StackTraceE");
uint32_t threadNumber(void) INTERNAL("_ZN6__asan22GetCurrentTidOrInvalidEv");

__thread struct Cache __mvx_asan_cache;
size_t __mvx_asan_live_bytes;
struct Hooks __mvx_asan_hooks[MostHooks];

#define ASAN(Use, Name, Symbol, Ours) IN_ORDER(Use, Name, Symbol)
#include "runtime/support/Heap.def"

//===----------------------------------------------------------------------===//
// Threads.
//===----------------------------------------------------------------------===//

void __mvx_asan_flush(void) {
  struct Cache *Own = &__mvx_asan_cache;
  for (unsigned Class = 1; Class != ClassCount; ++Class) {
    if (Own->Classes[Class].Unused)
      __mvx_asan_return(Own->Classes[Class].Unused);
    if (Own->Classes[Class].Freed) {
      // Or many short threads would fill memory with nearly empty batches.
      Own->Classes[Class].Freed->Bytes += sizeof(struct Batch);
      __mvx_asan_quarantine(Own->Classes[Class].Freed, false);
    }
    Own->Classes[Class].Unused = Own->Classes[Class].Freed = NULL;
  }
  __atomic_fetch_add(&__mvx_asan_live_bytes, Own->Live, __ATOMIC_RELAXED);
  Own->Live = 0;
}

static pthread_key_t EndKey;

static void endThread(void *Unused) {
  __mvx_asan_cache.Stage = Ending;
  __mvx_asan_flush();
}

HIDDEN bool __mvx_asan_prepare_threads(void) {
  return pthread_key_create(&EndKey, endThread) == 0;
}

INLINE size_t hashOf(uintptr_t Caller) {
  return (Caller ^ Caller / KnownCallers) % KnownCallers;
}

__attribute__((noinline)) uint64_t
__mvx_asan_context(const struct Trace *Stack) {
  struct Cache *Own = &__mvx_asan_cache;
  if (Own->Stage == New) {
    Own->Stage = Running;
    pthread_setspecific(EndKey, Own);
  }
  uint32_t Thread = threadNumber(), Number = storeStack(*Stack);
  // The runtime allocates for a thread before it has given it a number.
  if (Thread == UINT32_MAX)
    return Number;
  Own->Thread = (uint64_t)Thread << 32;
  if (Stack->Count == 2) {
    __typeof__(*Own->Callers) *Known = &Own->Callers[hashOf(Stack->Frames[1])];
    Known->Caller = Stack->Frames[1];
    Known->Function = Stack->Frames[0];
    Known->Stack = Number;
  }
  return Own->Thread | Number;
}

INLINE uint64_t contextOf(const struct Trace *Stack) {
  struct Cache *Own = &__mvx_asan_cache;
  if (LIKELY(Stack->Count == 2)) {
    __typeof__(*Own->Callers) *Known = &Own->Callers[hashOf(Stack->Frames[1])];
    if (LIKELY(Known->Caller == Stack->Frames[1] &&
               Known->Function == (uint32_t)Stack->Frames[0]))
      return Own->Thread | Known->Stack;
  }
  return __mvx_asan_context(Stack);
}

/// Nothing will give back what a thread takes after its destructor has run.
INLINE void keepNothingIfEnding(void) {
  if (!LIKELY(__mvx_asan_cache.Stage != Ending))
    __mvx_asan_flush();
}

//===----------------------------------------------------------------------===//
// Allocating.
//===----------------------------------------------------------------------===//

INLINE uintptr_t takeChunk(unsigned Class) {
  struct Batch **Slot = &__mvx_asan_cache.Classes[Class].Unused, *From = *Slot;
  if (!LIKELY(From && From->Used != From->Count))
    From = *Slot = __mvx_asan_refill(Class, From);
  if (!From)
    return 0;
  uintptr_t Region = regionOf(Class);
  // After the quarantine, no cache has a chunk or its shadow.
  enum { Ahead = 4 };
  if (From->Used + Ahead < From->Count) {
    uintptr_t Later =
        Region + From->Chunks[From->Used + Ahead] * (size_t)ChunkUnit;
    __builtin_prefetch((void *)Later, 1);
    __builtin_prefetch((void *)(Later + 64), 1);
    __builtin_prefetch(shadowOf(Later), 1);
  }
  return Region + From->Chunks[From->Used++] * (size_t)ChunkUnit;
}

INLINE uintptr_t makeSmallBlock(size_t Needed, size_t Size, size_t Alignment) {
  unsigned Class = classFor(Needed);
  uintptr_t Chunk = takeChunk(Class);
  if (!Chunk)
    return 0;
  uintptr_t Block = alignUp(Chunk + redZoneOf(Size), Alignment);
  fill(shadowOf(Chunk), RedZoneMark, sizeOfClass(Class) / Granule);
  fill(shadowOf(Block), 0, Size / Granule);
  if (Size % Granule)
    *shadowOf(Block + Size) = Size % Granule;
  return Block;
}

/// \p Asked is the alignment, or 0. The first \p Kept bytes are left for the
/// caller to set.
INLINE long makeBlock(size_t Size, size_t Asked, enum Source From,
                      const struct Trace *Stack, size_t Kept) {
  size_t Alignment = Asked < Granule ? Granule : Asked;
  if (!Size || (Size | Alignment) >> LargestBlockLog || Asked & (Asked - 1))
    return DECLINED;
  uint64_t Context = contextOf(Stack);
  size_t Needed = alignUp(Size, Alignment) + redZoneOf(Size) +
                  (Alignment > Granule ? Alignment : 0);
  uintptr_t Block = LIKELY(Needed <= LargestChunk)
                        ? makeSmallBlock(Needed, Size, Alignment)
                        : __mvx_asan_map_large(Size, Alignment);
  if (!Block)
    return DECLINED;
  *headerOf(Block) = (struct Header){Allocated, kindOf(From, Asked), Size >> 32,
                                     Size, Context};
  size_t Filled = Size < MostFilled ? Size : MostFilled;
  if (Kept < Filled)
    fill((uint8_t *)Block + Kept, FillByte, Filled - Kept);
  __mvx_asan_cache.Live += Size;
  keepNothingIfEnding();

  __sanitizer_malloc_hook((void *)Block, Size);
  for (int I = 0; I != MostHooks && __mvx_asan_hooks[I].AfterMalloc; ++I)
    __mvx_asan_hooks[I].AfterMalloc((void *)Block, Size);
  return (long)Block;
}

INLINE long allocate(size_t Size, size_t Asked, enum Source From, long Stack) {
  return makeBlock(Size, Asked, From, (void *)Stack, 0);
}

static long allocateAligned(size_t Size, size_t Asked, enum Source From,
                            long Stack) {
  return allocate(Size, Asked, From, Stack);
}

static long allocateZeros(size_t Count, size_t Each, long Stack) {
  size_t Size = 0;
  if (__builtin_mul_overflow(Count, Each, &Size))
    return DECLINED;
  long Block = makeBlock(Size, Granule, ByMalloc, (void *)Stack, Size);
  if (Block != DECLINED && classAt(Block) < ClassCount)
    fill((uint8_t *)Block, 0, Size);
  return Block;
}

static long allocateInto(long Result, size_t Asked, size_t Size, long Stack) {
  long Block = Asked < sizeof(void *)
                   ? DECLINED
                   : allocateAligned(Size, Asked, ByMalloc, Stack);
  if (Block == DECLINED)
    return DECLINED;
  *(long *)Result = Block;
  return 0;
}

//===----------------------------------------------------------------------===//
// Freeing.
//===----------------------------------------------------------------------===//

INLINE void putChunk(uintptr_t Block, unsigned Class, size_t Size) {
  struct Batch **Slot = &__mvx_asan_cache.Classes[Class].Freed, *To = *Slot;
  if (!LIKELY(To && To->Count != BatchSize && To->Bytes < FreedBatchBytes)) {
    To = *Slot = __mvx_asan_quarantine(To, true);
    if (!To)
      return;
    To->Class = Class;
  }
  uintptr_t Offset = Block - regionOf(Class);
  bool IsAligned = headerOf(Block)->Kind >= kindOf(0, 2 * Granule);
  Offset -= LIKELY(!IsAligned) ? redZoneOf(Size) : Offset % sizeOfClass(Class);
  To->Chunks[To->Count++] = Offset / ChunkUnit;
  To->Bytes += Size + EntrySize;
}

INLINE bool markAsFreed(struct Header *Own) {
  uint8_t Expected = Allocated;
  if (!LIKELY(__libc_single_threaded))
    return __atomic_compare_exchange_n(&Own->State, &Expected, Quarantined,
                                       false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
  Own->State = Quarantined;
  return true;
}

/// \p Stated is the size that `delete` gives, or 0.
INLINE long release(uintptr_t Block, size_t Stated, size_t Asked,
                    enum Source From, long Stack) {
  size_t Class = classAt(Block);
  if (!LIKELY(Class < ClassCount) && !__mvx_asan_is_large(Block))
    return Block ? DECLINED : 0;
  struct Header *Own = headerOf(Block);
  size_t Size = sizeOf(Block);
  // free() takes any alignment.
  uint8_t Compared = From == ByMalloc ? kindOf(ByArrayNew, 0) : UINT8_MAX;
  if (Own->State != Allocated || (Own->Kind ^ kindOf(From, Asked)) & Compared ||
      (Stated && Stated != Size) || *shadowOf(Block - 1) != RedZoneMark)
    return DECLINED;
  if (!LIKELY(!__sanitizer_ignore_free_hook((void *)Block))) {
    Own->Kind = (Own->Kind & ~ByArrayNew) | ByMalloc;
    return 0;
  }
  __sanitizer_free_hook((void *)Block);
  for (int I = 0; I != MostHooks && __mvx_asan_hooks[I].BeforeFree; ++I)
    __mvx_asan_hooks[I].BeforeFree((void *)Block);
  if (!markAsFreed(Own))
    return DECLINED;

  *(uint64_t *)Block = contextOf((void *)Stack);
  __mvx_asan_cache.Live -= Size;
  if (LIKELY(Class < ClassCount)) {
    fill(shadowOf(Block), FreedMark, alignUp(Size, Granule) / Granule);
    putChunk(Block, Class, Size);
  } else {
    __mvx_asan_quarantine_large(Block);
  }
  keepNothingIfEnding();
  return 0;
}

static long releaseAny(uintptr_t Block, size_t Stated, size_t Asked,
                       enum Source From, long Stack) {
  return release(Block, Stated, Asked, From, Stack);
}

/// The runtime's own would take a block of ours into its quarantine.
static long reallocate(uintptr_t Old, size_t Size, long Stack) {
  if (Old && headerOf(Old)->State != Allocated)
    return DECLINED;
  size_t Kept = !Old ? 0 : sizeOf(Old) < Size ? sizeOf(Old) : Size;
  long Block = 0;
  if (Size || !Old) {
    Block = makeBlock(Size, Granule, ByMalloc, (void *)Stack, Kept);
    if (Block == DECLINED)
      Block = stockMalloc(Size, Stack, 0, 0, 0);
    if (!Block)
      return 0;
    copyUnchecked((void *)Block, (void *)Old, Kept, NO_LIMIT);
  }
  if (releaseAny(Old, 0, 0, ByMalloc, Stack) == DECLINED)
    stockFree(Old, Stack, 0, 0, 0);
  return Block;
}

static long reallocateArray(uintptr_t Old, size_t Count, size_t Each,
                            long Stack) {
  size_t Size = 0;
  return __builtin_mul_overflow(Count, Each, &Size)
             ? DECLINED
             : reallocate(Old, Size, Stack);
}

#define ASAN(Use, Name, Symbol, Ours)                                          \
  HIDDEN long wrap##Name(long, long, long, long,                               \
                         long) __asm__("__wrap_" #Symbol);                     \
  long wrap##Name(long A, long B, long C, long D, long E) {                    \
    long Result = LIKELY(__mvx_asan_regions) ? (Ours) : DECLINED;              \
    return LIKELY(Result != DECLINED) ? Result : stock##Name(A, B, C, D, E);   \
  }
#include "runtime/support/Heap.def"
