//===- Priority.c - Priority inheritance and ceilings ---------------------===//
//
// Only the leader has the priorities that the program asks for, so only its
// threads inherit them or are raised to a ceiling.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Delegate.h"
#include "runtime/order/glibc/Mutex.h"

static unsigned *wordOf(pthread_mutex_t *mutex) {
  return (unsigned *)&mutex->__data.__lock;
}

//===----------------------------------------------------------------------===//
// Inheritance. The leader locks by the kernel's protocol, and the followers
// learn how that went. An ordered load at each end of the critical section then
// keeps them in its order.
//===----------------------------------------------------------------------===//

enum { FutexLock = 6, FutexUnlock = 7, FutexLockMonotonic = 13 };

static bool decides(void) { return leads() || !__mvx_order_applies(); }

static bool replaceForAll(unsigned *word, unsigned from, unsigned to) {
  return __mvx_order_agree(decides() &&
                           __sync_bool_compare_and_swap(word, from, to));
}

static int lockInKernel(pthread_mutex_t *mutex,
                        const struct Deadline *deadline) {
  if (deadline == &atOnce)
    return EBUSY;
  if (deadline && !isValid(deadline))
    return EINVAL;
  if (deadline && deadline->seconds < 0)
    return ETIMEDOUT;
  int64_t time[] = {deadline ? deadline->seconds : 0,
                    deadline ? deadline->nanoseconds : 0};
  int operation = deadline && deadline->clock == CLOCK_MONOTONIC
                      ? FutexLockMonotonic
                      : FutexLock;
  bool hadTurn = yieldTurn();
  int error = (int)-__mvx_syscall(
      CallFutex64, (long)wordOf(mutex), operation | privacyOfMutex(mutex), 0,
      deadline ? (long)time : 0, __mvx_order_mark(), 0);
  // The kernel reports a deadlock, or an owner that has ended. POSIX blocks.
  if (error == EDEADLK || error == ESRCH) {
    unsigned never = 0;
    while ((error = await(&never, 0, FutexPrivate, deadline)) != ETIMEDOUT)
      continue;
  }
  if (hadTurn)
    takeTurn();
  return error == ENOSYS ? EINVAL : error;
}

int lockInheriting(pthread_mutex_t *mutex, unsigned self,
                   const struct Deadline *deadline) {
  int error =
      replaceForAll(wordOf(mutex), 0, self) ? 0 : lockInKernel(mutex, deadline);
  if (error)
    return error;
  load(wordOf(mutex));
  enterSection(mutex);
  return 0;
}

void releaseInheriting(pthread_mutex_t *mutex) {
  unsigned *word = wordOf(mutex);
  int futexPrivate = privacyOfMutex(mutex);
  load(word);
  if (!replaceForAll(word, idOf(pthread_self()), 0))
    __mvx_syscall(CallFutex, (long)word, FutexUnlock | futexPrivate, 0, 0,
                  __mvx_order_mark(), 0);
}

//===----------------------------------------------------------------------===//
// Ceilings. glibc counts the ceilings that a thread is under, and sets its
// priority. It is told of one by way of a mutex that nobody else can see.
//===----------------------------------------------------------------------===//

static int enterCeiling(int ceiling) {
  pthread_mutex_t own = {
      .__data = {.__lock = ceiling << CeilingShift, .__kind = Protects}};
  return NEXT(pthread_mutex_lock)(&own);
}

static void leaveCeiling(int ceiling) {
  pthread_mutex_t own = {
      .__data = {.__lock = ceiling << CeilingShift | 1, .__kind = Protects}};
  NEXT(pthread_mutex_unlock)(&own);
}

static int ceilingOf(pthread_mutex_t *mutex) {
  return (int)(load(wordOf(mutex)) >> CeilingShift);
}

void prepareForCeilings(void) {
  int unused;
  struct sched_param parameters;
  pthread_mutexattr_t attributes;
  NEXT(pthread_mutexattr_init)(&attributes);
  NEXT(pthread_mutexattr_getprioceiling)(&attributes, &unused);
  NEXT(pthread_getschedparam)(pthread_self(), &unused, &parameters);
}

int lockUnderCeiling(pthread_mutex_t *mutex, const struct Deadline *deadline) {
  for (;;) {
    int ceiling = ceilingOf(mutex), error = enterCeiling(ceiling);
    if (error)
      return error;
    error = lockWord(mutex, deadline);
    if (!error && ceilingOf(mutex) == ceiling)
      return 0;
    if (!error)
      releaseMutex(mutex);
    leaveCeiling(ceiling);
    if (error)
      return error;
  }
}

void releaseUnderCeiling(pthread_mutex_t *mutex) {
  int ceiling = ceilingOf(mutex);
  releaseMutex(mutex);
  leaveCeiling(ceiling);
}

EXPORT int pthread_mutex_getprioceiling(const pthread_mutex_t *mutex,
                                        int *ceiling) {
  if (!hasCeiling(mutex))
    return EINVAL;
  struct Task task = {.operation = MutexGetCeiling, .object = (void *)mutex};
  bool isDone = isSharedMutex(mutex) && delegate(&task);
  *ceiling = isDone ? task.value : ceilingOf(task.object);
  return task.result;
}

static int changeCeiling(pthread_mutex_t *mutex, int *ceiling) {
  pthread_mutexattr_t attributes;
  NEXT(pthread_mutexattr_init)(&attributes);
  int error = NEXT(pthread_mutexattr_setprioceiling)(&attributes, *ceiling);
  if (error)
    return error;
  bool isHeld = isOwner(mutex, idOf(pthread_self()));
  if (isHeld && (mutex->__data.__kind & TypeBits) == PTHREAD_MUTEX_ERRORCHECK)
    return EDEADLK;
  error = isHeld ? enterCeiling(*ceiling) : lockWord(mutex, 0);
  if (error)
    return error;
  *ceiling =
      (int)(exchange(wordOf(mutex), *ceiling << CeilingShift) >> CeilingShift);
  if (isHeld)
    leaveCeiling(*ceiling);
  else
    releaseMutex(mutex);
  return 0;
}

// glibc allows a null pointer, which its declaration does not.
EXPORT int setCeiling(pthread_mutex_t *mutex, int ceiling,
                      int *old) __asm__("pthread_mutex_setprioceiling");

int setCeiling(pthread_mutex_t *mutex, int ceiling, int *old) {
  if (!hasCeiling(mutex))
    return EINVAL;
  struct Task task = {
      .operation = MutexSetCeiling, .object = mutex, .value = ceiling};
  if (!isSharedMutex(mutex) || !delegate(&task))
    task.result = changeCeiling(mutex, &task.value);
  if (!task.result && old)
    *old = task.value;
  return task.result;
}
