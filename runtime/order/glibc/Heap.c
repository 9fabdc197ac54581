//===- Heap.c - Threads use the heap in the leader's order ----------------===//
//
// The leader's thread takes a lock, draws a ticket, and appends that to its
// ring. The follower's thread reads the ticket and waits until it is served.
// Each wait asks the monitor now and then whether it can still end.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Heap.h"
#include "runtime/order/Ring.h"

enum {
  /// A record is a ticket plus an mvx_heap_use.
  TicketStep = MVX_HEAP_USES,
  HeapRecords = MVX_HEAP_RING_SIZE / sizeof(uint32_t),
  HeapProgressStep = HeapRecords / 8,
  BellCount = 64,
};

/// In `order` of the leader's area and of a follower's, after the ring's state.
struct Side {
  /// How many records it has appended, or has told that it has read.
  CACHE_LINE uint32_t position;
  CACHE_LINE struct mvx_heap_notice notice;
  /// The other side's position that ends its sleep.
  uint32_t awaited;
  /// How many it has appended or read, and up to where it can go on at once.
  CACHE_LINE uint32_t next;
  uint32_t limit;
};

enum { SideOffset = MVX_HEAP_SIDE * sizeof(uint64_t) };
_Static_assert(sizeof(struct Writer) <= SideOffset &&
                   sizeof(struct Reader) <= SideOffset &&
                   SideOffset + sizeof(struct Side) <=
                       sizeof((struct mvx_leader_area *)0)->order,
               "it must fit in its room");
_Static_assert(SideOffset + offsetof(struct Side, notice) ==
                   MVX_HEAP_NOTICE * sizeof(uint64_t),
               "the monitor knows this layout");

enum { Locked = 1, LockedWithSleepers = 2 };

static struct {
  CACHE_LINE uint32_t served;
  /// In the leader.
  uint32_t lock;
  /// The kernel clears this word when the thread with that ID is gone.
  const uint32_t *dying;
  uint32_t dyingId;
  /// In a follower, a thread sets the bell of its ticket and sleeps on that.
  CACHE_LINE uint32_t bells[BellCount];
} heap;

struct mvx_heap_calls heapCalls = {.enter = enterHeap, .leave = leaveHeap};

static __thread unsigned depth;
static __thread bool hasHeap;

static struct Side *sideOf(struct mvx_thread *self, unsigned variant) {
  struct mvx_follower_area *area = (void *)(uintptr_t)self->followers[variant];
  uint64_t *order = variant ? area->order : leaderArea(self)->order;
  return (struct Side *)(order + MVX_HEAP_SIDE);
}

static struct mvx_heap_notice *noticeOf(struct mvx_thread *self) {
  return &sideOf(self, __mvx_process->variant)->notice;
}

static uint32_t *bellOf(uint32_t ticket) {
  return &heap.bells[ticket / TicketStep % BellCount];
}

//===----------------------------------------------------------------------===//
// Waiting, and giving up
//===----------------------------------------------------------------------===//

static const long napLength[] = {0, 20000000};

static bool haveParted(void) {
  return peek(&__mvx_process->addresses.have_parted);
}

static long askMonitor(long why, long awaits) {
  return __mvx_syscall(MVX_MEET_CALL, MVX_MEET_MARK + why, 0, awaits, 0, 0, 0);
}

struct Wait {
  /// One of MVX_AWAITS_*.
  int awaits;
  unsigned steps;
  /// Since this ticket was first seen to be served: the naps, and by how much
  /// the looks that found all threads still outweigh the others.
  uint32_t served;
  unsigned naps, stillness;
};

/// A look can miss threads that wake each other. And one that spins on a lock
/// of its own looks for ever as if it could still come.
static bool isHopeless(struct Wait *wait) {
  enum { Still = 2, MaxStillness = 4 * Still, MaxNaps = 500 };
  if (wait->served != peek(&heap.served)) {
    wait->served = peek(&heap.served);
    wait->naps = wait->stillness = 0;
  }
  long answer = askMonitor(MVX_MEET_STALLED, wait->awaits);
  if (answer == MVX_STALL_IS_STILL)
    wait->stillness += Still;
  else if (wait->stillness)
    --wait->stillness;
  wait->naps += answer != MVX_STALL_IS_SUSPENDED;
  return wait->stillness >= MaxStillness || wait->naps == MaxNaps;
}

/// Sleeps while \p word holds \p value, but not for long. Returns false if the
/// order has been given up.
static bool nap(struct Wait *wait, const uint32_t *word, uint32_t value,
                int futexPrivate) {
  struct mvx_thread *self = thisThread();
  struct mvx_heap_notice *notice = noticeOf(self);
  uint32_t wasBusy = self->busy;
  publish(&self->busy, 1);
  publish(&notice->value, value);
  *(volatile uint64_t *)&notice->word = (uintptr_t)word;
  if (ownFutex(word, FutexWait | futexPrivate, value, napLength, 0) ==
          -ETIMEDOUT &&
      !haveParted() && isHopeless(wait))
    askMonitor(MVX_MEET_PART, 0);
  *(volatile uint64_t *)&notice->word = 0;
  publish(&self->busy, wasBusy);
  return !haveParted();
}

//===----------------------------------------------------------------------===//
// The leader
//===----------------------------------------------------------------------===//

/// Waits until every follower has emptied half of the ring.
static bool awaitHeapRoom(struct mvx_thread *self, struct Side *own) {
  uint32_t wanted = own->next - HeapRecords / 2;
  for (unsigned i = 1; i < __mvx_process->variants; ++i) {
    struct Wait wait = {.awaits = MVX_AWAITS_ANY_VARIANT};
    const uint32_t *position = &sideOf(self, i)->position;
    for (uint32_t seen; (int32_t)((seen = peek(position)) - wanted) < 0;)
      if (!linger(&wait.steps)) {
        publish(&own->awaited, wanted);
        if (!nap(&wait, position, seen, 0))
          return false;
      }
  }
  own->limit = wanted + HeapRecords;
  return true;
}

/// A waiter is not woken at first. That lets the holder go on for a while, and
/// long runs of one thread are cheap to replay.
static bool lockHeap(void) {
  static const long pause[] = {0, 200000};
  enum { MaxPauses = 8 };
  struct Wait wait = {.awaits = MVX_AWAITS_ANY_VARIANT};
  for (unsigned pauses = 0;
       !__sync_bool_compare_and_swap(&heap.lock, 0, Locked);) {
    if (linger(&wait.steps))
      continue;
    if (pauses++ < MaxPauses) {
      ownFutex(&heap.lock, FutexWait | FutexPrivate, peek(&heap.lock), pause,
               0);
      continue;
    }
    __sync_bool_compare_and_swap(&heap.lock, Locked, LockedWithSleepers);
    if (!nap(&wait, &heap.lock, LockedWithSleepers, FutexPrivate))
      return false;
  }
  return true;
}

static bool lead(struct mvx_thread *self, enum mvx_heap_use use) {
  struct Side *own = sideOf(self, 0);
  if ((own->next == own->limit && !awaitHeapRoom(self, own)) || !lockHeap())
    return false;
  leaderArea(self)->heap_ring[own->next % HeapRecords] = heap.served + use;
  publish(&own->position, ++own->next);
  for (unsigned i = 1; i < __mvx_process->variants; ++i)
    if (peek(&sideOf(self, i)->awaited) == own->next) {
      ownFutex(&own->position, FutexWake, INT_MAX, 0, 0);
      break;
    }
  return true;
}

static void unlockHeap(void) {
  __atomic_store_n(&heap.served, heap.served + TicketStep, __ATOMIC_RELAXED);
  if (__atomic_exchange_n(&heap.lock, 0, __ATOMIC_RELEASE) != Locked)
    ownFutex(&heap.lock, FutexWake | FutexPrivate, INT_MAX, 0, 0);
}

//===----------------------------------------------------------------------===//
// A follower
//===----------------------------------------------------------------------===//

static bool readRecord(struct mvx_thread *self, uint32_t *record) {
  struct Side *own = sideOf(self, __mvx_process->variant);
  struct Side *leader = sideOf(self, 0);
  struct Wait wait = {.awaits = MVX_AWAITS_LEADER};
  while (own->limit == own->next &&
         (own->limit = peek(&leader->position)) == own->next)
    if (!linger(&wait.steps)) {
      publish(&own->awaited, own->next + 1);
      if (!nap(&wait, &leader->position, own->next, 0))
        return false;
    }
  *record = leaderArea(self)->heap_ring[own->next % HeapRecords];
  if (++own->next % HeapProgressStep == 0) {
    publish(&own->position, own->next);
    if (peek(&leader->awaited) == own->next)
      ownFutex(&own->position, FutexWake, 1, 0, 0);
  }
  return true;
}

static bool follow(struct mvx_thread *self, enum mvx_heap_use use) {
  uint32_t record;
  if (!readRecord(self, &record))
    return false;
  if (record % TicketStep != use) {
    askMonitor(MVX_MEET_PART, 0);
    return false;
  }
  uint32_t ticket = record - use;
  struct Wait wait = {.awaits = MVX_AWAITS_OWN_VARIANT};
  while (peek(&heap.served) != ticket)
    if (!linger(&wait.steps)) {
      // Another ticket may share the bell, so it counts its rings.
      uint32_t set = __sync_or_and_fetch(bellOf(ticket), 1);
      if (peek(&heap.served) != ticket &&
          !nap(&wait, bellOf(ticket), set, FutexPrivate))
        return false;
    }
  return true;
}

static void serveNext(void) {
  uint32_t next = heap.served + TicketStep;
  publish(&heap.served, next);
  uint32_t seen = peek(bellOf(next));
  if (seen % 2) {
    __sync_bool_compare_and_swap(bellOf(next), seen, seen + 1);
    ownFutex(bellOf(next), FutexWake | FutexPrivate, INT_MAX, 0, 0);
  }
}

static void passHeapOn(void) {
  hasHeap = false;
  if (leads())
    unlockHeap();
  else
    serveNext();
}

//===----------------------------------------------------------------------===//
// Threads that end
//===----------------------------------------------------------------------===//

/// glibc tells debuggers the size, the count and the offset of this field.
static const uint32_t *idWordOf(pthread_t thread) {
  static const uint32_t *field;
  if (!field)
    field = findNext("_thread_db_pthread_tid", 0);
  return field ? (const uint32_t *)(thread + field[2]) : 0;
}

/// The kernel wakes only one of those who wait on such a word.
static void passOnDeath(const uint32_t *word) {
  ownFutex(word, FutexWake, INT_MAX, 0, 0);
}

/// The program may have unmapped a stack of its own, so the kernel looks.
static void outliveDyingThread(void) {
  static const long noTime[] = {0, 0};
  struct Wait wait = {.awaits = MVX_AWAITS_ANY_VARIANT};
  for (long result;
       (result = ownFutex(heap.dying, FutexWait, heap.dyingId, noTime, 0)) !=
           -EAGAIN &&
       result != -EFAULT && nap(&wait, heap.dying, heap.dyingId, 0);)
    passOnDeath(heap.dying);
  passOnDeath(heap.dying);
  heap.dying = 0;
}

void awaitDeath(pthread_t thread) {
  const uint32_t *word = heapCalls.is_ordered ? idWordOf(thread) : 0;
  for (uint32_t id; word && (id = peek(word));) {
    ownFutex(word, FutexWait, id, napLength, 0);
    passOnDeath(word);
  }
}

void enterHeapForGood(void) {
  enterHeap(MVX_HEAP_THREAD);
  if (!hasHeap)
    return;
  heap.dying = idWordOf(pthread_self());
  heap.dyingId = heap.dying ? *heap.dying : 0;
  passHeapOn();
}

//===----------------------------------------------------------------------===//
// Sections
//===----------------------------------------------------------------------===//

void orderHeap(void) {
  if (__mvx_process->addresses.end && !haveParted())
    heapCalls.is_ordered = 1;
}

void enterHeap(enum mvx_heap_use use) {
  if (depth++ || !heapCalls.is_ordered)
    return;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  struct mvx_thread *self = thisThread();
  if (haveParted())
    heapCalls.is_ordered = 0;
  else if (!self->alone)
    hasHeap = leads() ? lead(self, use) : follow(self, use);
  if (hasHeap && heap.dying)
    outliveDyingThread();
}

void leaveHeap(void) {
  if (depth == 1 && hasHeap)
    passHeapOn();
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  --depth;
}

// The child has one thread, and empty rings.
void forgetHeapOrder(void) {
  heapCalls.is_ordered = 0;
  heap.served = heap.lock = 0;
  heap.dying = 0;
  hasHeap = false;
  --depth;
}
