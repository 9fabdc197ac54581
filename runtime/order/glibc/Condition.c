//===- Condition.c - Condition variables and barriers ---------------------===//
//
// Neither holds a pointer, so both work in a shared mapping. Their layouts are
// this library's own, within glibc's sizes.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Library.h"

/// A waiter sleeps until the sequence changes. All zero is the default.
struct Condition {
  unsigned sequence, users;
  clockid_t clock;
  int isShared;
};

struct Barrier {
  /// The round, and below it how many threads have arrived.
  unsigned state;
  unsigned count, users;
  int futexPrivate;
};

/// Linux has fewer thread IDs than this.
enum { OneRound = 1 << 22 };

_Static_assert(sizeof(struct Condition) <= sizeof(pthread_cond_t) &&
                   sizeof(struct Barrier) <= sizeof(pthread_barrier_t),
               "programs allocate glibc's types");

static int privacyOf(const struct Condition *condition) {
  return condition->isShared ? 0 : FutexPrivate;
}

clockid_t clockOf(const pthread_cond_t *condition) {
  return ((const struct Condition *)condition)->clock;
}

EXPORT int pthread_cond_init(pthread_cond_t *object,
                             const pthread_condattr_t *attributes) {
  *object = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
  struct Condition *condition = (struct Condition *)object;
  if (attributes) {
    NEXT(pthread_condattr_getclock)(attributes, &condition->clock);
    NEXT(pthread_condattr_getpshared)(attributes, &condition->isShared);
  }
  return 0;
}

EXPORT int pthread_cond_destroy(pthread_cond_t *object) {
  struct Condition *condition = (struct Condition *)object;
  awaitLastUser(&condition->users, privacyOf(condition));
  return 0;
}

static int notify(struct Condition *condition, int count) {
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

EXPORT int pthread_barrier_init(pthread_barrier_t *object,
                                const pthread_barrierattr_t *attributes,
                                unsigned count) {
  if (count == 0 || count >= OneRound)
    return EINVAL;
  int isShared = 0;
  if (attributes)
    NEXT(pthread_barrierattr_getpshared)(attributes, &isShared);
  *(struct Barrier *)object =
      (struct Barrier){0, count, 0, isShared ? 0 : FutexPrivate};
  return 0;
}

EXPORT int pthread_barrier_destroy(pthread_barrier_t *object) {
  struct Barrier *barrier = (struct Barrier *)object;
  awaitLastUser(&barrier->users, barrier->futexPrivate);
  return 0;
}

EXPORT int pthread_barrier_wait(pthread_barrier_t *object) {
  struct Barrier *barrier = (struct Barrier *)object;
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
    __mvx_order_wake(&barrier->state, INT_MAX, barrier->futexPrivate);
  for (seen = to; seen / OneRound == from / OneRound;
       seen = load(&barrier->state))
    await(&barrier->state, seen, barrier->futexPrivate, 0);
  stopUsing(&barrier->users, barrier->futexPrivate);
  return isLast ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}
