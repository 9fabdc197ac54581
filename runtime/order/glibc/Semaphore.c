//===- Semaphore.c - Semaphores -------------------------------------------===//
//
// These keep glibc's layout, so sem_init() and sem_open() are its own.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Delegate.h"

#ifdef __LP64__
/// The value is the low half, and the number of sleepers the high half.
typedef uint64_t State;
static const State one = 1, sleeper = 1ULL << 32;
#else
/// The lowest bit says that there may be sleepers.
typedef unsigned State;
static const State one = 2, sleeper = 1;
#endif

enum { CountsSleepers = sizeof(State) == 8 };

struct Semaphore {
  State state;
  int isShared;
};

static unsigned valueOf(State state) { return (unsigned)state / one; }

static int privacyOf(const struct Semaphore *semaphore) {
  return semaphore->isShared ? 0 : FutexPrivate;
}

static State change(struct Semaphore *semaphore, State from, State to) {
  State *state = &semaphore->state;
  return ORDERED(state, __sync_val_compare_and_swap(state, from, to));
}

static void stopSleeping(void *argument) {
  State *state = &((struct Semaphore *)argument)->state;
  if (CountsSleepers)
    (void)ORDERED(state, __sync_fetch_and_sub(state, sleeper));
}

/// A cancelled thread must not use up a wake-up.
static void abandonSleep(void *argument) {
  struct Semaphore *semaphore = argument;
  stopSleeping(semaphore);
  __mvx_order_wake(&semaphore->state, 1, privacyOf(semaphore));
}

static int take(struct Semaphore *semaphore, const struct Deadline *deadline) {
  for (State seen = one;;) {
    State from = seen;
    if (valueOf(from)) {
      seen = change(semaphore, from, from - one);
      if (seen == from)
        return 0;
      continue;
    }
    if (deadline == &atOnce)
      return EAGAIN;
    State to = CountsSleepers ? from + sleeper : from | sleeper;
    seen = change(semaphore, from, to);
    if (seen != from)
      continue;
    int error =
        awaitOrCancel((unsigned *)&semaphore->state, (unsigned)to,
                      privacyOf(semaphore), deadline, abandonSleep, semaphore);
    stopSleeping(semaphore);
    if (error)
      return error;
    seen = one;
  }
}

static bool delegateSemaphore(struct Task *task) {
  return !privacyOf(task->object) && delegate(task);
}

static int resultOf(int error) {
  if (error)
    errno = error;
  return error ? -1 : 0;
}

int takeSemaphore(sem_t *semaphore, const struct Deadline *deadline) {
  if (deadline != &atOnce)
    pthread_testcancel();
  if (deadline && !isValid(deadline))
    return resultOf(EINVAL);
  struct Task task = {
      .operation = SemaphoreWait, .object = semaphore, .deadline = deadline};
  if (!delegateSemaphore(&task))
    return resultOf(take((struct Semaphore *)semaphore, deadline));
  if (task.result == EINTR)
    pthread_testcancel();
  return resultOf(task.result);
}

EXPORT int sem_wait(sem_t *semaphore) { return takeSemaphore(semaphore, 0); }

EXPORT int sem_trywait(sem_t *semaphore) {
  return takeSemaphore(semaphore, &atOnce);
}

EXPORT int sem_post(sem_t *object) {
  struct Task task = {.operation = SemaphorePost, .object = object};
  if (delegateSemaphore(&task))
    return resultOf(task.result);
  struct Semaphore *semaphore = (struct Semaphore *)object;
  int futexPrivate = privacyOf(semaphore);
  State seen = 0, from, to;
  do {
    from = seen;
    if (valueOf(from) == SEM_VALUE_MAX)
      return resultOf(EOVERFLOW);
    to = (CountsSleepers ? from : from & ~sleeper) + one;
  } while ((seen = change(semaphore, from, to)) != from);
  if (from != valueOf(from) * one)
    __mvx_order_wake(&semaphore->state, CountsSleepers ? 1 : INT_MAX,
                     futexPrivate);
  return 0;
}

EXPORT int sem_getvalue(sem_t *object, int *value) {
  struct Task task = {.operation = SemaphoreGetValue, .object = object};
  if (delegateSemaphore(&task)) {
    *value = task.value;
    return resultOf(task.result);
  }
  State *state = &((struct Semaphore *)object)->state;
  *value =
      (int)valueOf(ORDERED(state, __atomic_load_n(state, __ATOMIC_SEQ_CST)));
  return 0;
}
