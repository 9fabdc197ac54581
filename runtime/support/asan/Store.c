//===- Store.c - The memory of our allocator for ASan ---------------------===//

#include "runtime/support/asan/Store.h"

#include "runtime/support/Zone.h"

#include <pthread.h>
#include <sys/mman.h>

#define MIB ((size_t)1 << 20)
/// A region grows by doubling, up to this much at once.
#define HUGE_PAGE (2 * MIB)
/// A smaller region would waste too much of its last huge page.
#define HUGE_PAGES_FROM (32 * MIB)
#define FRESH_BATCH_BYTES (32 << 10)

struct Region {
  size_t Carved, Mapped;
  struct Batch *First, *Last;
};

/// At the start of the page before a large block.
struct Large {
  uintptr_t Check;
  uintptr_t Start;
  size_t Size;
  struct Large *Previous, *Next;
};

uintptr_t __mvx_asan_regions;
static struct Region Regions[ClassCount];
static struct Large Larges = {.Previous = &Larges, .Next = &Larges};
static struct Batch *Spares;
static struct {
  struct Batch *Oldest, *Newest;
  size_t Bytes, Limit;
} Quarantine;
static size_t MappedBytes;
static bool IsLocked;

static void lock(void) {
  while (__atomic_exchange_n(&IsLocked, true, __ATOMIC_ACQUIRE))
    for (int Spins = 0; __atomic_load_n(&IsLocked, __ATOMIC_RELAXED); ++Spins)
      if (Spins < 100)
        __builtin_ia32_pause();
      else
        rawCall(SYS_sched_yield, 0, 0, 0, 0);
}

static void unlock(void) {
  __atomic_store_n(&IsLocked, false, __ATOMIC_RELEASE);
}

static void enter(enum mvx_heap_use Use) {
  if (__mvx_heap_calls->is_ordered)
    __mvx_heap_calls->enter(Use);
  lock();
}

static void leave(void) {
  unlock();
  if (__mvx_heap_calls->is_ordered)
    __mvx_heap_calls->leave();
}

static uintptr_t mapPrivately(size_t Size, int Access, int Flags) {
  long Start =
      rawCall(SYS_mmap, 0, Size, Access, MAP_PRIVATE | MAP_ANONYMOUS | Flags);
  return Start < 0 ? 0 : Start;
}

static uintptr_t mapForProgram(size_t Size, int Access, int Flags) {
  uintptr_t Start = __mvx_map_in_zone(Size, Access, Flags);
  return Start ? Start : mapPrivately(Size, Access, Flags);
}

void __mvx_asan_open_store(size_t QuarantineSize) {
  Quarantine.Limit = QuarantineSize;
  size_t Size = ((size_t)ClassCount << RegionLog) + HUGE_PAGE;
  __mvx_asan_regions =
      alignUp(mapForProgram(Size, PROT_NONE, MAP_NORESERVE), HUGE_PAGE);
  pthread_atfork(lock, unlock, unlock);
}

//===----------------------------------------------------------------------===//
// Batches.
//===----------------------------------------------------------------------===//

static void spare(struct Batch *Unused) {
  Unused->Next = Spares;
  Spares = Unused;
}

static struct Batch *newBatch(void) {
  enum { AtOnce = 64 };
  if (!Spares) {
    struct Batch *More = (struct Batch *)mapPrivately(
        AtOnce * sizeof *More, PROT_READ | PROT_WRITE, 0);
    for (int I = AtOnce; More && I--;)
      spare(&More[I]);
  }
  struct Batch *Result = Spares;
  if (Result) {
    Spares = Result->Next;
    Result->Bytes = Result->Class = Result->Used = Result->Count = 0;
  }
  return Result;
}

static void append(struct Batch **First, struct Batch **Last,
                   struct Batch *Added) {
  Added->Next = NULL;
  *(*First ? &(*Last)->Next : First) = Added;
  *Last = Added;
}

/// All that is mapped is poisoned, so an overflow past the last chunk is found.
static bool grow(unsigned Class, size_t Needed) {
  struct Region *Own = &Regions[Class];
  while (Own->Mapped < Needed) {
    size_t Step = !Own->Mapped                    ? MIB / 16
                  : Own->Mapped < MIB / 4         ? Own->Mapped
                  : Own->Mapped < HUGE_PAGES_FROM ? MIB / 4
                                                  : HUGE_PAGE;
    uintptr_t Start = regionOf(Class) + Own->Mapped;
    if ((Own->Mapped + Step) >> RegionLog ||
        rawCall(SYS_mprotect, Start, Step, PROT_READ | PROT_WRITE, 0))
      return false;
    // Large chunks have pages that are never touched.
    bool IsDense = sizeOfClass(Class) <= 2 * PageSize;
    if (IsDense && Step == HUGE_PAGE)
      rawCall(SYS_madvise, Start, Step, MADV_HUGEPAGE, 0);
    // One call is cheaper than a fault for each page.
    if (IsDense && Own->Mapped >= MIB) {
      rawCall(SYS_madvise, Start, Step, MADV_POPULATE_WRITE, 0);
      rawCall(SYS_madvise, (uintptr_t)shadowOf(Start), Step / Granule,
              MADV_POPULATE_WRITE, 0);
    }
    fill(shadowOf(Start), RedZoneMark, Step / Granule);
    Own->Mapped += Step;
    MappedBytes += Step;
  }
  return true;
}

static struct Batch *carve(unsigned Class) {
  struct Region *Own = &Regions[Class];
  size_t Size = sizeOfClass(Class), Count = FRESH_BATCH_BYTES / Size + 1;
  Count = Count < BatchSize ? Count : BatchSize;
  struct Batch *Fresh =
      grow(Class, Own->Carved + Count * Size + redZoneOf(Size)) ? newBatch()
                                                                : NULL;
  if (!Fresh)
    return NULL;
  Fresh->Class = Class;
  for (; Fresh->Count < Count; Own->Carved += Size)
    Fresh->Chunks[Fresh->Count++] = Own->Carved / ChunkUnit;
  return Fresh;
}

struct Batch *__mvx_asan_refill(unsigned Class, struct Batch *Spent) {
  enter(MVX_HEAP_ALLOCATE);
  if (Spent)
    spare(Spent);
  struct Batch *Result = Regions[Class].First;
  if (Result)
    Regions[Class].First = Result->Next;
  else
    Result = carve(Class);
  leave();
  return Result;
}

static void makeReusable(struct Batch *Free) {
  if (Free->Used == Free->Count)
    spare(Free);
  else
    append(&Regions[Free->Class].First, &Regions[Free->Class].Last, Free);
}

void __mvx_asan_return(struct Batch *Unspent) {
  enter(MVX_HEAP_FREE);
  makeReusable(Unspent);
  leave();
}

//===----------------------------------------------------------------------===//
// Large blocks.
//===----------------------------------------------------------------------===//

static struct Large *largeOf(uintptr_t Block) {
  return (struct Large *)(Block - PageSize);
}

static void clearShadow(uintptr_t Start, size_t Size) {
  uintptr_t Low = (uintptr_t)shadowOf(Start), High = Low + Size / Granule;
  uintptr_t First = alignUp(Low, PageSize), Last = High & -PageSize;
  if (First >= Last ||
      rawCall(SYS_madvise, First, Last - First, MADV_DONTNEED, 0))
    First = Last = High;
  fill((uint8_t *)Low, 0, First - Low);
  fill((uint8_t *)Last, 0, High - Last);
}

uintptr_t __mvx_asan_map_large(size_t Size, size_t Alignment) {
  Alignment = Alignment > PageSize ? Alignment : PageSize;
  size_t Total = alignUp(Alignment + Size + redZoneOf(Size), PageSize);
  enter(MVX_HEAP_ALLOCATE);
  uintptr_t Start = mapForProgram(Total, PROT_READ | PROT_WRITE, 0), Block = 0;
  if (Start) {
    Block = alignUp(Start + PageSize, Alignment);
    struct Large *New = largeOf(Block);
    *New = (struct Large){~Block, Start, Total, &Larges, Larges.Next};
    Larges.Next = Larges.Next->Previous = New;
    MappedBytes += Total;
  }
  leave();
  if (!Block)
    return 0;
  clearShadow(Start, Total);
  uintptr_t End = Block + Size / Granule * Granule;
  fill(shadowOf(Start), RedZoneMark, (Block - Start) / Granule);
  fill(shadowOf(End), RedZoneMark, (Start + Total - End) / Granule);
  if (Size % Granule)
    *shadowOf(End) = Size % Granule;
  return Block;
}

static void unmapLarge(uintptr_t Block) {
  struct Large Old = *largeOf(Block);
  Old.Previous->Next = Old.Next;
  Old.Next->Previous = Old.Previous;
  MappedBytes -= Old.Size;
  clearShadow(Old.Start, Old.Size);
  if (!__mvx_unmap_in_zone(Old.Start, Old.Size))
    rawCall(SYS_munmap, Old.Start, Old.Size, 0, 0);
}

bool __mvx_asan_is_large(uintptr_t Block) {
  return Block && Block % PageSize == 0 &&
         *shadowOf(Block - PageSize) == RedZoneMark &&
         largeOf(Block)->Check == ~Block;
}

//===----------------------------------------------------------------------===//
// The quarantine.
//===----------------------------------------------------------------------===//

static void shrinkQuarantine(size_t Limit) {
  while (Quarantine.Oldest && Quarantine.Bytes > Limit) {
    struct Batch *Old = Quarantine.Oldest;
    Quarantine.Oldest = Old->Next;
    Quarantine.Bytes -= Old->Bytes;
    if (Old->Class == 0)
      unmapLarge(Old->Large);
    makeReusable(Old);
  }
}

static void addToQuarantine(struct Batch *Freed) {
  append(&Quarantine.Oldest, &Quarantine.Newest, Freed);
  Quarantine.Bytes += Freed->Bytes;
  shrinkQuarantine(Quarantine.Limit);
}

struct Batch *__mvx_asan_quarantine(struct Batch *Freed, bool WantsAnother) {
  enter(MVX_HEAP_FREE);
  if (Freed)
    addToQuarantine(Freed);
  struct Batch *Result = WantsAnother ? newBatch() : NULL;
  leave();
  return Result;
}

void __mvx_asan_quarantine_large(uintptr_t Block) {
  size_t Size = sizeOf(Block);
  bool Fits = Size <= Quarantine.Limit;
  if (Fits)
    fill(shadowOf(Block), FreedMark, alignUp(Size, Granule) / Granule);
  enter(MVX_HEAP_FREE);
  struct Batch *Alone = Fits ? newBatch() : NULL;
  if (Alone) {
    Alone->Large = Block;
    Alone->Bytes = Size;
    addToQuarantine(Alone);
  } else {
    unmapLarge(Block);
  }
  leave();
}

void __mvx_asan_empty_quarantine(void) {
  enter(MVX_HEAP_FREE);
  shrinkQuarantine(0);
  leave();
}

//===----------------------------------------------------------------------===//
// Questions.
//===----------------------------------------------------------------------===//

static uintptr_t largeBlockAt(uintptr_t Address) {
  uintptr_t Block = 0;
  lock();
  for (struct Large *Each = Larges.Next; Each != &Larges; Each = Each->Next)
    if (Address - Each->Start < Each->Size)
      Block = ~Each->Check;
  unlock();
  return Block;
}

uintptr_t __mvx_asan_block_at(uintptr_t Address) {
  size_t Class = classAt(Address);
  if (!__mvx_asan_regions)
    return 0;
  if (Class >= ClassCount)
    return largeBlockAt(Address);
  uintptr_t Offset = Address - regionOf(Class);
  if (Offset >= Regions[Class].Carved)
    return 0;
  size_t Size = sizeOfClass(Class);
  uintptr_t Chunk = Address - Offset % Size;
  for (uintptr_t Block = Chunk; Block < Chunk + Size; Block += ChunkUnit)
    if (*shadowOf(Block) != RedZoneMark)
      return Block > Chunk ? Block : 0;
  return 0;
}

size_t __mvx_asan_mapped_bytes(void) { return MappedBytes; }
