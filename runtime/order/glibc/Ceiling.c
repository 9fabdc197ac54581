//===- Ceiling.c - Mutexes with a priority ceiling ------------------------===//
//
// Only the leader has the priorities that the program asks for, so only its
// threads are raised to a ceiling. glibc counts the ceilings that a thread is
// under, and sets its priority. It is told of one by way of a mutex that nobody
// else can see.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Delegate.h"
#include "runtime/order/glibc/Mutex.h"

static unsigned *ceilingWord(pthread_mutex_t *mutex) {
  return (unsigned *)&mutex->__data.__lock;
}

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
  return (int)(load(ceilingWord(mutex)) >> CeilingShift);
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
  *ceiling = (int)(exchange(ceilingWord(mutex), *ceiling << CeilingShift) >>
                   CeilingShift);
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
