//===- Ring.h - From a leader's thread to its followers -------------------===//
//
// The leader appends records, and each follower reads them at its own pace.
// Either side writes only its own area, so a sleeper says there what it waits
// for, and the other side looks after every step that could end the wait.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ORDER_RING_H
#define MVX_ORDER_RING_H

#include "runtime/order/Order.h"

#include <limits.h>

#define CACHE_LINE _Alignas(64)

struct Record {
  uint32_t what, value;
};

enum {
  RingRecords = MVX_ORDER_RING_SIZE / sizeof(struct Record),
  /// A follower tells how far it is once in this many records.
  ProgressStep = RingRecords / 8,
};

/// In mvx_leader_area.order. Positions count records, and wrap round.
struct Writer {
  CACHE_LINE uint32_t head;
  CACHE_LINE uint32_t isAsleep;
  /// The ring is known to have room up to here.
  CACHE_LINE uint32_t limit;
};

/// In mvx_follower_area.order.
struct Reader {
  CACHE_LINE uint32_t progress;
  /// The head that ends the follower's sleep.
  CACHE_LINE uint32_t awaited;
  CACHE_LINE uint32_t tail;
  uint32_t knownHead;
};

static inline struct mvx_thread *thisThread(void) {
  struct mvx_thread *self;
#ifdef __x86_64__
  __asm__("mov %%gs:0, %0" : "=r"(self));
#elif defined __aarch64__
  self = ((struct mvx_thread **)__builtin_thread_pointer())[1];
#else
  __asm__("mov %%fs:0, %0" : "=r"(self));
#endif
  return self;
}

static inline struct mvx_leader_area *leaderArea(struct mvx_thread *self) {
  return (struct mvx_leader_area *)(uintptr_t)self->leader;
}

static inline struct Writer *writerOf(struct mvx_thread *self) {
  return (struct Writer *)leaderArea(self)->order;
}

static inline struct Reader *readerOf(struct mvx_thread *self,
                                      unsigned variant) {
  struct mvx_follower_area *area = (void *)(uintptr_t)self->followers[variant];
  return (struct Reader *)area->order;
}

static inline struct Record *recordAt(struct mvx_thread *self, uint32_t at) {
  return (struct Record *)leaderArea(self)->order_ring + at % RingRecords;
}

static inline uint32_t peek(const uint32_t *word) {
  return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

static inline void publish(uint32_t *word, uint32_t value) {
  __atomic_store_n(word, value, __ATOMIC_SEQ_CST);
}

/// A futex call that is this variant's own affair.
__attribute__((noinline, unused)) static long
ownFutex(const volatile void *word, int operation, uint32_t value,
         const void *timeout, uint32_t bits) {
  return __mvx_syscall(CallFutex, (long)word, operation, (int)value,
                       (long)timeout, MVX_FUTEX_OWN, (int)bits);
}

static inline void relax(void) {
#ifdef __aarch64__
  __builtin_arm_yield();
#else
  __builtin_ia32_pause();
#endif
}

/// One step of a wait: first spinning, then giving way to whoever is waited
/// for, in case it has no core. Returns false once it is time to sleep.
static inline bool linger(unsigned *steps) {
  enum { Spins = 8, PausesPerSpin = 8, Yields = 16 };
  if (*steps >= Spins + Yields)
    return false;
  if (++*steps > Spins)
    __mvx_syscall(CallYield, 0, 0, 0, 0, 0, 0);
  else
    for (int i = 0; i < PausesPerSpin; ++i)
      relax();
  return true;
}

/// Waits until every follower has emptied half of the ring.
static inline void awaitRoom(struct mvx_thread *self) {
  struct Writer *writer = writerOf(self);
  uint32_t mostBehind = 0;
  for (unsigned i = 1; i < __mvx_process->variants; ++i) {
    uint32_t *progress = &readerOf(self, i)->progress, behind;
    unsigned steps = 0;
    while ((behind = writer->head - peek(progress)) > RingRecords / 2)
      if (!linger(&steps)) {
        publish(&writer->isAsleep, 1);
        ownFutex(progress, FutexWait, writer->head - behind, 0, 0);
        publish(&writer->isAsleep, 0);
      }
    mostBehind = behind > mostBehind ? behind : mostBehind;
  }
  writer->limit = writer->head + RingRecords - mostBehind;
}

/// Makes sure that the next append() does not wait.
static inline void reserve(struct mvx_thread *self) {
  if (writerOf(self)->head == writerOf(self)->limit)
    awaitRoom(self);
}

static inline void append(struct mvx_thread *self, struct Record record) {
  struct Writer *writer = writerOf(self);
  uint32_t head = writer->head;
  *recordAt(self, head) = record;
  // A fence would wait for the follower's cache: see awaitRecord().
  __atomic_store_n(&writer->head, ++head, __ATOMIC_RELEASE);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  for (unsigned i = 1; i < __mvx_process->variants; ++i)
    if (peek(&readerOf(self, i)->awaited) == head) {
      ownFutex(&writer->head, FutexWake, INT_MAX, 0, 0);
      break;
    }
}

/// Returns the head, once it has passed \p tail.
///
/// Each look takes the head's cache line from the leader, so the first comes
/// late, and finds many records. The leader may miss a sleeper while its own
/// store is still on the way, so the first sleep is a short one.
__attribute__((noinline, unused)) static uint32_t
awaitRecord(struct Writer *writer, struct Reader *reader, uint32_t tail) {
  enum { Pauses = 40 };
  static const long brief[] = {0, 2000000};
  for (int i = 0; i < Pauses; ++i)
    relax();
  uint32_t head = 0;
  for (unsigned steps = 0, sleeps = 0; (head = peek(&writer->head)) == tail;)
    if (!linger(&steps)) {
      publish(&reader->awaited, tail + 1);
      ownFutex(&writer->head, FutexWait, tail, sleeps++ ? 0 : brief, 0);
    }
  return head;
}

static inline struct Record consume(struct mvx_thread *self) {
  struct Writer *writer = writerOf(self);
  struct Reader *reader = readerOf(self, __mvx_process->variant);
  uint32_t tail = reader->tail;
  if (reader->knownHead == tail)
    reader->knownHead = awaitRecord(writer, reader, tail);
  struct Record record = *recordAt(self, tail);
  reader->tail = ++tail;
  if (tail % ProgressStep == 0) {
    publish(&reader->progress, tail);
    if (peek(&writer->isAsleep))
      ownFutex(&reader->progress, FutexWake, 1, 0, 0);
  }
  return record;
}

#endif
