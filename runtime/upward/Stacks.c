//===- Stacks.c - Finds an upward stack for each call from downward code --===//
//
// A call from the thread's own stack uses the thread's home pair. Other stacks
// belong to user contexts, to coroutines of any library, to signal handlers or
// to threads that we did not see start. Their calls can return in any order, so
// each gets an upward stack of its own from a pool.
//
// A call that never returns keeps its pair. The pair is free again once its
// place on the downward stack is used for another call, or for a new context.
//
//===----------------------------------------------------------------------===//

#include "runtime/upward/Runtime.h"

#include <sys/mman.h>
#include <sys/resource.h>

/// The smallest downward frame has 16 bytes, and the smallest upward one 80.
#define GROWTH 8
#define MOST_SLACK (8192 * MIB)
/// What a stack of unknown size is taken to have.
#define USUAL_SIZE (8 * MIB)

#define BUCKETS 1024
#define GRANULE ((size_t)1 << 16)

__thread struct Thread thisThread;
size_t __mvx_stack_shift;

/// Pairs are never unmapped or taken off these lists, so no lock is needed.
struct Pair *__mvx_newest_pair;
static struct Pair *buckets[BUCKETS];

size_t __mvx_upward_size(size_t size) {
  // Under a limit, the slack would be taken from the heap.
  struct rlimit space = {0};
  systemCall(SYS_getrlimit, RLIMIT_AS, (long)&space, 0, 0);
  size_t slack = space.rlim_cur != RLIM_INFINITY ? 0
                 : size < MOST_SLACK / GROWTH    ? size * (GROWTH - 1)
                                                 : MOST_SLACK;
  return alignUp(size + slack + PAGE_SIZE, PAGE_SIZE);
}

uintptr_t __mvx_reserve(size_t size) {
  long start =
      systemCall(SYS_mmap, 0, (long)size, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK);
  if (start < 0)
    return 0;
  systemCall(SYS_madvise, start, (long)size, MADV_NOHUGEPAGE, 0);
  return start;
}

bool __mvx_make_writable(uintptr_t start, size_t size) {
  return systemCall(SYS_mprotect, (long)start, (long)size,
                    PROT_READ | PROT_WRITE, 0) == 0;
}

void __mvx_empty_pair(struct Pair *pair) {
  // A record of a call that no downward frame is above.
  uintptr_t record = pair->stack.start + __mvx_stack_shift + MVX_LINKAGE_SIZE;
  *fieldOf(record, MVX_RECORD_DOWN) = UINTPTR_MAX;
  pair->top = pair->outer = record;
}

static void addTo(struct Pair **list, struct Pair *pair, struct Pair **link) {
  *link = __atomic_load_n(list, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(list, link, pair, true, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED)) {
  }
}

static struct Pair **bucketOf(uintptr_t key) {
  return &buckets[key / GRANULE % BUCKETS];
}

static struct Pair *firstIn(struct Pair **bucket) {
  return __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
}

static uintptr_t keyOf(const struct Pair *pair) {
  return __atomic_load_n(&pair->key, __ATOMIC_RELAXED);
}

static bool changeKey(struct Pair *pair, uintptr_t from, uintptr_t to) {
  return __atomic_compare_exchange_n(&pair->key, &from, to, false,
                                     __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

static struct Pair *mapPair(uintptr_t key) {
  size_t size = __mvx_upward_size(USUAL_SIZE);
  uintptr_t start = __mvx_reserve(size + GUARD_SIZE);
  if (!start || !__mvx_make_writable(start, size))
    FATAL("no memory, or no mapping, is left for another upward stack");
  struct Pair *pair = (struct Pair *)start;
  size_t header = alignUp(sizeof *pair, 256);
  pair->stack = (struct Range){start + header, size + GUARD_SIZE - header};
  pair->key = key;
  addTo(&__mvx_newest_pair, pair, &pair->older);
  addTo(bucketOf(key), pair, &pair->sameBucket);
  return pair;
}

static struct Pair *takeFromPool(uintptr_t key) {
  struct Pair *first = firstIn(bucketOf(key));
  for (struct Pair *pair = first; pair; pair = pair->sameBucket)
    if (keyOf(pair) == key)
      return pair;
  for (struct Pair *pair = first; pair; pair = pair->sameBucket)
    if (keyOf(pair) == 0 && changeKey(pair, 0, key))
      return pair;
  return mapPair(key);
}

void __mvx_set_landing(struct Range area) {
  stack_t stack = {.ss_sp = (void *)area.start, .ss_size = area.size};
  thisThread.landing = area;
  SIGNAL_FENCE();
  if (systemCall(SYS_sigaltstack, (long)&stack, 0, 0, 0) != 0)
    FATAL("upward code cannot run on an alternate signal stack that was set "
          "without the C library");
  thisThread.hasLanding = true;
}

/// A later thread whose variables have the same address takes the area over.
void __mvx_need_landing(void) {
  if (!thisThread.hasLanding)
    __mvx_set_landing((struct Range){
        takeFromPool((uintptr_t)&thisThread)->stack.start, LANDING_SIZE});
}

/// Called by an entry whose frame is at \p sp, if it cannot simply go on.
struct Pair *__mvx_choose_pair(uintptr_t sp) {
  if (!holds(thisThread.ownStack, sp)) {
    __mvx_need_landing();
    struct Pair *pair = takeFromPool(sp);
    __mvx_empty_pair(pair);
    return pair;
  }
  // Calls made from below this frame have been left by longjmp or an exception.
  // A signal's handler may drop their records first, and write over them.
  uintptr_t *top = &thisThread.home.top;
  for (;;) {
    uintptr_t record = __atomic_load_n(top, __ATOMIC_ACQUIRE);
    bool isLive = *fieldOf(record, MVX_RECORD_DOWN) > sp;
    uintptr_t outer = *fieldOf(record, MVX_RECORD_OUTER);
    SIGNAL_FENCE();
    if (!isLive)
      __atomic_compare_exchange_n(top, &record, outer, false, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE);
    else if (__atomic_load_n(top, __ATOMIC_ACQUIRE) == record)
      return &thisThread.home;
  }
}

/// A local array of downward code can be a stack too. What lies above its start
/// no longer counts as the thread's own.
void __mvx_note_stack(struct Range region) {
  if (holds(thisThread.ownStack, region.start))
    thisThread.ownStack.size = region.start - thisThread.ownStack.start;
}

void __mvx_forget_stack(struct Range region) {
  if (holds(region, (uintptr_t)&region)) // It is still running.
    return;
  size_t granules = region.size / GRANULE + 2;
  for (size_t i = 0; i < granules && i < BUCKETS; ++i)
    for (struct Pair *pair = firstIn(bucketOf(region.start + i * GRANULE));
         pair; pair = pair->sameBucket) {
      uintptr_t key = keyOf(pair);
      if (holds(region, key))
        changeKey(pair, key, 0);
    }
}
