//===- Malloc.c - malloc and its family, on each thread's own slots -------===//
//
// A thread keeps two lists for each class: slots that are ready, of which it
// uses the newest first, and a queue of slots that wait. An odd variant's freed
// slots all wait. An even variant's wait only now and then. Otherwise a loop of
// malloc and free would soon bring one old pointer to the same new block in
// both.
//
//===----------------------------------------------------------------------===//

#include "runtime/heap/Heap.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

typedef uint8_t Bytes __attribute__((vector_size(Unit), may_alias));
typedef uint64_t Words __attribute__((vector_size(Unit)));

struct Lists {
  uint8_t readyCount, mostReady;
  uint8_t nextWaiting, mostWaiting, untilWaiting;
  /// Null until the class is used.
  struct Slot *ready, *waiting;
};

struct Cache {
  struct Lists classes[ClassCount];
  struct Cache *nextSpare;
};

static __thread struct Cache *cache;
/// Once its destructor has run, a thread borrows a cache for each call.
static __thread bool isEnding;
/// Those of threads that have ended, with their slots.
static struct Cache *spareCaches;
static unsigned cachesInUse;
static pthread_key_t endKey;
static bool hasKey;

//===----------------------------------------------------------------------===//
// Threads.
//===----------------------------------------------------------------------===//

static void giveUpCache(void *unused) {
  isEnding = true;
  if (!cache)
    return;
  __mvx_heap_lock();
  cache->nextSpare = spareCaches;
  spareCaches = cache;
  --cachesInUse;
  __mvx_heap_unlock();
  cache = NULL;
}

static unsigned clamp(size_t value, unsigned least, unsigned most) {
  return value < least ? least : value > most ? most : value;
}

/// Returns null if there is no memory for them.
static struct Lists *prepareLists(unsigned class) {
  bool isNew = !cache;
  __mvx_heap_lock();
  if (isNew && spareCaches) {
    cache = spareCaches;
    spareCaches = cache->nextSpare;
  } else if (isNew) {
    cache = __mvx_heap_record(sizeof *cache);
  }
  cachesInUse += isNew && cache;
  struct Lists *lists = cache ? &cache->classes[class] : NULL;
  if (lists && !lists->ready) {
    lists->mostReady = clamp((8 << 10) / slotSizeOf(class), 2, 64);
    lists->mostWaiting = clamp((32 << 10) / slotSizeOf(class), 7, 127);
    lists->untilWaiting = IS_ODD ? 0 : lists->mostWaiting / 2;
    lists->ready = __mvx_heap_record((lists->mostReady + lists->mostWaiting) *
                                     sizeof *lists->ready);
    lists->waiting = lists->ready + lists->mostReady;
  }
  __mvx_heap_unlock();
  if (isNew && hasKey && !isEnding)
    pthread_setspecific(endKey, cache);
  return lists && lists->ready ? lists : NULL;
}

// Variants need the lock at different times. So fork must take it only once it
// has stopped the other threads at one point of the order, which they may need
// the lock to reach. On glibc, the handler that is registered first runs last.
#ifdef __dietlibc__
void __mvx_heap_atfork(int stage) {
  (stage < 0 ? __mvx_heap_lock : __mvx_heap_unlock)();
}
#endif

/// Before any library's constructor can start a thread.
static void start(void) {
  hasKey = pthread_key_create(&endKey, giveUpCache) == 0;
#ifndef __dietlibc__
  pthread_atfork(__mvx_heap_lock, __mvx_heap_unlock, __mvx_heap_unlock);
#endif
}

/// After the program's destructors, and before stdio is flushed.
static void finish(void) {
  if (cachesInUse == (cache != NULL))
    __mvx_heap_check_all();
}

#ifdef __dietlibc__
#define FIRST_SECTION ".init_array.00000"
#else
#define FIRST_SECTION ".preinit_array"
#endif
static void (*const atStart)(void)
    __attribute__((section(FIRST_SECTION), used)) = start;
static void (*const atEnd)(void)
    __attribute__((section(".fini_array.00000"), used)) = finish;

//===----------------------------------------------------------------------===//
// Slots. A signal's handler may exit between any two steps, so a slot is marked
// as taken before it changes, and as free afterwards.
//===----------------------------------------------------------------------===//

#define SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

INLINE Bytes filler(void) { return (Bytes){0} + FILLER; }

INLINE bool isZero(Bytes bytes) {
  return !(((Words)bytes)[0] | ((Words)bytes)[1]);
}

/// Selects, of a block's last unit, the bytes that follow the block.
INLINE Bytes tailOf(size_t size) {
  static const Bytes places = {0, 1, 2,  3,  4,  5,  6,  7,
                               8, 9, 10, 11, 12, 13, 14, 15};
  return places >= (uint8_t)(size % Unit);
}

INLINE void *use(struct Slot slot, size_t size, size_t slotSize) {
  *slot.state = Taken + slotSize - size;
  SIGNAL_FENCE();
  Bytes *unit = (Bytes *)slot.start, *last = unit + size / Unit;
  Bytes changed = *last ^ filler();
  for (; unit != last; ++unit) {
    changed |= *unit ^ filler();
    *unit = (Bytes){0};
  }
  *last = filler() & tailOf(size);
  if (!LIKELY(isZero(changed)))
    __mvx_heap_report(WROTE_FREED, slot.start);
  return slot.start;
}

static void *fail(void) {
  errno = ENOMEM;
  return NULL;
}

__attribute__((noinline)) static void *allocateSlowly(unsigned class,
                                                      size_t size) {
  struct Lists *lists = cache ? &cache->classes[class] : NULL;
  if (!lists || !lists->ready)
    lists = prepareLists(class);
  if (lists && !lists->readyCount)
    lists->readyCount =
        __mvx_heap_take(class, lists->ready, lists->mostReady / 2);
  void *block =
      lists && lists->readyCount
          ? use(lists->ready[--lists->readyCount], size, slotSizeOf(class))
          : fail();
  if (isEnding)
    giveUpCache(NULL);
  return block;
}

static void *allocateHuge(size_t size, size_t alignment) {
  void *block = __mvx_heap_allocate_huge(size, alignment);
  return block ? block : fail();
}

INLINE void *allocate(size_t size) {
  if (!LIKELY(size < LargestSlot))
    return allocateHuge(size, Unit);
  unsigned class = classFor(size);
  if (!LIKELY(cache && cache->classes[class].readyCount))
    return allocateSlowly(class, size);
  struct Lists *lists = &cache->classes[class];
  return use(lists->ready[--lists->readyCount], size, slotSizeOf(class));
}

static void *allocateAligned(size_t alignment, size_t size) {
  if (alignment <= Unit)
    return allocate(size);
  if (alignment > PageSize || size >= LargestAligned)
    return allocateHuge(size, alignment);
  unsigned class = FirstAligned;
  while (slotSizeOf(class) <= size || slotSizeOf(class) < alignment)
    ++class;
  return allocateSlowly(class, size);
}

INLINE void keep(struct Lists *lists, struct Slot slot) {
  if (lists->untilWaiting) {
    --lists->untilWaiting;
  } else {
    lists->untilWaiting = IS_ODD ? 0 : lists->mostWaiting / 2;
    struct Slot oldest = lists->waiting[lists->nextWaiting];
    lists->waiting[lists->nextWaiting] = slot;
    if (++lists->nextWaiting == lists->mostWaiting)
      lists->nextWaiting = 0;
    if (!oldest.start)
      return;
    slot = oldest;
  }
  if (!LIKELY(lists->readyCount != lists->mostReady)) {
    unsigned half = lists->mostReady / 2;
    __mvx_heap_give(lists->ready, half);
    lists->readyCount -= half;
    memmove(lists->ready, lists->ready + half, lists->readyCount * sizeof slot);
  }
  lists->ready[lists->readyCount++] = slot;
}

__attribute__((noinline)) static void keepSlowly(unsigned class,
                                                 struct Slot slot) {
  struct Lists *lists = prepareLists(class);
  if (lists)
    keep(lists, slot);
  else
    __mvx_heap_give(&slot, 1);
  if (isEnding)
    giveUpCache(NULL);
}

struct Block {
  struct Span *span;
  uint16_t *state;
  size_t size;
};

/// Reports a pointer that is no block in use.
INLINE struct Block find(void *pointer) {
  struct Span *span = spanAt(pointer);
  if (LIKELY(span)) {
    size_t offset = (char *)pointer - span->firstSlot;
    if (!LIKELY(span->class != HugeClass) && offset == 0)
      return (struct Block){span, NULL, span->blockSize};
    uint32_t place = (uint64_t)(uint32_t)offset * span->inverse >> 32;
    if (LIKELY(place < span->slotCount && place * span->slotSize == offset)) {
      unsigned state = span->states[place];
      if (!LIKELY(state > Freed))
        __mvx_heap_report("double free, or other use of the freed block at",
                          pointer);
      return (struct Block){span, &span->states[place],
                            span->slotSize - (state - Taken)};
    }
  }
  __mvx_heap_report("invalid or double free: no block starts at", pointer);
}

INLINE void release(char *start, struct Block block) {
  if (!LIKELY(block.state)) {
    __mvx_heap_free_huge(block.span);
    return;
  }
  Bytes *unit = (Bytes *)start, *last = unit + block.size / Unit;
  if (!LIKELY(isZero((*last ^ filler()) & tailOf(block.size)) &&
              (uint8_t)start[-1] == FILLER))
    __mvx_heap_check_ends(start, block.size);
  *last = filler();
  for (; unit != last; ++unit)
    *unit = filler();
  SIGNAL_FENCE();
  *block.state = Freed;
  unsigned class = block.span->class;
  if (LIKELY(cache && cache->classes[class].ready))
    keep(&cache->classes[class], (struct Slot){start, block.state});
  else
    keepSlowly(class, (struct Slot){start, block.state});
}

//===----------------------------------------------------------------------===//
// The family. operator new and reallocarray call these.
//===----------------------------------------------------------------------===//

void *malloc(size_t size) { return allocate(size); }

void free(void *pointer) {
  if (pointer)
    release(pointer, find(pointer));
}

void *calloc(size_t count, size_t each) {
  size_t size = 0;
  return __builtin_mul_overflow(count, each, &size) ? fail() : allocate(size);
}

static void resizeInPlace(char *start, struct Block old, size_t size) {
  __mvx_heap_check_ends(start, old.size);
  if (size < old.size)
    memset(start + size, FILLER, old.size - size);
  SIGNAL_FENCE();
  *old.state = Taken + old.span->slotSize - size;
  SIGNAL_FENCE();
  if (size > old.size)
    memset(start + old.size, 0, size - old.size);
}

void *realloc(void *pointer, size_t size) {
  if (!pointer)
    return allocate(size);
  struct Block old = find(pointer);
  void *block = NULL;
  if (!old.state && size >= LargestSlot)
    return (block = __mvx_heap_resize_huge(old.span, size)) ? block : fail();
  if (size && size < LargestSlot && classFor(size) == old.span->class) {
    resizeInPlace(pointer, old, size);
    return pointer;
  }
  if (size) {
    block = allocate(size);
    if (!block)
      return NULL;
    memcpy(block, pointer, size < old.size ? size : old.size);
  }
  release(pointer, old);
  return block;
}

/// The rest of a slot differs between variants, so it is not usable.
size_t malloc_usable_size(void *pointer) {
  return pointer ? find(pointer).size : 0;
}

/// Like glibc's, it rounds an alignment up to a power of two.
void *memalign(size_t alignment, size_t size) {
  size_t rounded = Unit;
  while (rounded && rounded < alignment)
    rounded *= 2;
  if (!rounded)
    errno = EINVAL;
  return rounded ? allocateAligned(rounded, size) : NULL;
}

void *aligned_alloc(size_t alignment, size_t size) {
  return memalign(alignment, size);
}

int posix_memalign(void **result, size_t alignment, size_t size) {
  if (alignment < sizeof(void *) || alignment & (alignment - 1))
    return EINVAL;
  void *block = allocateAligned(alignment, size);
  if (!block)
    return ENOMEM;
  *result = block;
  return 0;
}

void *valloc(size_t size) { return allocateAligned(PageSize, size); }

void *pvalloc(size_t size) {
  return size > PTRDIFF_MAX ? fail() : valloc(alignUp(size, PageSize));
}
