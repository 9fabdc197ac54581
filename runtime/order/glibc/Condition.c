//===- Condition.c - Condition variables and barriers ---------------------===//
//
// glibc initialises both, and their attributes are read where it puts them.
// Unless they are delegated, their first two words are this library's own.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Delegate.h"

/// A waiter sleeps until the sequence changes. All zero is the default.
struct Condition {
  unsigned sequence, users;
};

struct Barrier {
  /// The round, and below it how many threads have arrived.
  unsigned state;
  unsigned users, count, isShared;
};

/// Linux has fewer thread IDs than this.
enum { OneRound = 1 << 22 };

_Static_assert(sizeof(struct Condition) <= sizeof(pthread_cond_t) &&
                   sizeof(struct Barrier) <= sizeof(pthread_barrier_t),
               "programs allocate glibc's types");

/// A bit of a condition variable. They move between versions of glibc.
struct Attribute {
  unsigned word, bit;
};

static struct Attribute sharedAttribute, monotonicAttribute;

static struct Attribute findAttribute(int shared, clockid_t clock) {
  pthread_condattr_t attributes;
  NEXT(pthread_condattr_init)(&attributes);
  NEXT(pthread_condattr_setpshared)(&attributes, shared);
  NEXT(pthread_condattr_setclock)(&attributes, clock);
  pthread_cond_t sample;
  NEXT(pthread_cond_init)(&sample, &attributes);
  const unsigned *words = (const unsigned *)&sample;
  unsigned word = sizeof sample / sizeof *words - 1;
  while (word && !words[word])
    --word;
  return (struct Attribute){word, words[word]};
}

void findConditionAttributes(void) {
  sharedAttribute = findAttribute(PTHREAD_PROCESS_SHARED, CLOCK_REALTIME);
  monotonicAttribute = findAttribute(PTHREAD_PROCESS_PRIVATE, CLOCK_MONOTONIC);
}

static bool has(const void *condition, struct Attribute attribute) {
  return ((const unsigned *)condition)[attribute.word] & attribute.bit;
}

static int privacyOf(const struct Condition *condition) {
  return has(condition, sharedAttribute) ? 0 : FutexPrivate;
}

static bool delegateCondition(struct Task *task) {
  return has(task->object, sharedAttribute) && delegate(task);
}

clockid_t clockOf(const pthread_cond_t *condition) {
  return has(condition, monotonicAttribute) ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

EXPORT int pthread_cond_destroy(pthread_cond_t *object) {
  struct Condition *condition = (struct Condition *)object;
  struct Task task = {.operation = ConditionDestroy, .object = object};
  if (!delegateCondition(&task))
    awaitLastUser(&condition->users, privacyOf(condition));
  return task.result;
}

static int notify(struct Condition *condition, int count) {
  struct Task task = {.operation =
                          count == 1 ? ConditionSignal : ConditionBroadcast,
                      .object = condition};
  if (delegateCondition(&task))
    return task.result;
  int futexPrivate = privacyOf(condition);
  if (load(&condition->users) >= OneUser) {
    add(&condition->sequence, 1);
    __mvx_order_wake(&condition->sequence, count, futexPrivate);
  }
  return 0;
}

EXPORT int pthread_cond_signal(pthread_cond_t *object) {
  return notify((struct Condition *)object, 1);
}

EXPORT int pthread_cond_broadcast(pthread_cond_t *object) {
  return notify((struct Condition *)object, INT_MAX);
}

struct Waiter {
  struct Condition *condition;
  pthread_mutex_t *mutex;
  unsigned sequence;
};

static int stopWaiting(struct Waiter *waiter) {
  stopUsing(&waiter->condition->users, privacyOf(waiter->condition));
  return lockMutex(waiter->mutex, 0);
}

/// A cancelled thread must not use up a signal.
static void abandonWait(void *argument) {
  struct Waiter *waiter = argument;
  unsigned *sequence = &waiter->condition->sequence;
  if (load(sequence) != waiter->sequence)
    __mvx_order_wake(sequence, 1, privacyOf(waiter->condition));
  stopWaiting(waiter);
}

int awaitCondition(pthread_cond_t *object, pthread_mutex_t *mutex,
                   const struct Deadline *deadline) {
  if (deadline && !isValid(deadline))
    return EINVAL;
  pthread_testcancel();
  struct Task task = {.operation = ConditionWait,
                      .object = object,
                      .deadline = deadline,
                      .mutex = mutex,
                      .lock = lockMutex,
                      .unlock = unlockMutex};
  if (delegateCondition(&task)) {
    if (task.result != EINTR)
      return task.result;
    pthread_testcancel();
    return 0;
  }
  struct Condition *condition = (struct Condition *)object;
  struct Waiter waiter = {condition, mutex, load(&condition->sequence)};
  add(&condition->users, OneUser);
  int error = unlockMutex(mutex);
  if (error) {
    stopUsing(&condition->users, privacyOf(condition));
    return error;
  }
  do
    error = awaitOrCancel(&condition->sequence, waiter.sequence,
                          privacyOf(condition), deadline, abandonWait, &waiter);
  while (error == EINTR);
  int lockError = stopWaiting(&waiter);
  return lockError ? lockError : error;
}

EXPORT int pthread_cond_wait(pthread_cond_t *object, pthread_mutex_t *mutex) {
  return awaitCondition(object, mutex, 0);
}

EXPORT int pthread_barrier_destroy(pthread_barrier_t *object) {
  struct Barrier *barrier = (struct Barrier *)object;
  struct Task task = {.operation = BarrierDestroy, .object = object};
  if (!barrier->isShared || !delegate(&task))
    awaitLastUser(&barrier->users, barrier->isShared ? 0 : FutexPrivate);
  return task.result;
}

EXPORT int pthread_barrier_wait(pthread_barrier_t *object) {
  struct Barrier *barrier = (struct Barrier *)object;
  struct Task task = {.operation = BarrierWait, .object = object};
  if (barrier->isShared && delegate(&task))
    return task.result;
  int futexPrivate = barrier->isShared ? 0 : FutexPrivate;
  add(&barrier->users, OneUser);
  unsigned seen = load(&barrier->state), from, to;
  do {
    from = seen;
    to = from + 1;
    if (to % OneRound == barrier->count)
      to += OneRound - barrier->count;
  } while ((seen = replace(&barrier->state, from, to)) != from);

  bool isLast = to % OneRound == 0;
  if (isLast)
    __mvx_order_wake(&barrier->state, INT_MAX, futexPrivate);
  for (seen = to; seen / OneRound == from / OneRound;
       seen = load(&barrier->state))
    await(&barrier->state, seen, futexPrivate, 0);
  stopUsing(&barrier->users, futexPrivate);
  return isLast ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}
