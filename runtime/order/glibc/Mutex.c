//===- Mutex.c - Mutexes and spin locks -----------------------------------===//

#include "runtime/order/glibc/Mutex.h"
#include "runtime/order/glibc/Delegate.h"

static int typeOf(const pthread_mutex_t *mutex) {
  return mutex->__data.__kind & TypeBits;
}

static bool hasProtocol(const pthread_mutex_t *mutex) {
  return mutex->__data.__kind & (Robust | Inherits | Protects);
}

static bool knowsOwner(const pthread_mutex_t *mutex) {
  return typeOf(mutex) == PTHREAD_MUTEX_RECURSIVE ||
         typeOf(mutex) == PTHREAD_MUTEX_ERRORCHECK || hasProtocol(mutex);
}

static int lockWithOwner(pthread_mutex_t *mutex,
                         const struct Deadline *deadline) {
  int kind = mutex->__data.__kind;
  unsigned self = idOf(pthread_self());
  if (isOwner(mutex, self)) {
    if (typeOf(mutex) == PTHREAD_MUTEX_RECURSIVE)
      return mutex->__data.__count == UINT_MAX ? EAGAIN
                                               : (++mutex->__data.__count, 0);
    if (typeOf(mutex) == PTHREAD_MUTEX_ERRORCHECK)
      return deadline == &atOnce && !hasProtocol(mutex) ? EBUSY : EDEADLK;
  }
  int error = kind & Inherits   ? lockInheriting(mutex, self, deadline)
              : kind & Protects ? lockUnderCeiling(mutex, deadline)
                                : lockWord(mutex, deadline);
  if (error)
    return error;
  if (kind & Robust)
    error = startHolding(mutex, self);
  mutex->__data.__owner = (int)self;
  mutex->__data.__count = 1;
  if (error == ENOTRECOVERABLE)
    releaseMutex(mutex);
  return error;
}

int lockMutex(pthread_mutex_t *mutex, const struct Deadline *deadline) {
  if (mayBeDelegated(mutex)) {
    struct Task task = {
        .operation = MutexLock, .object = mutex, .deadline = deadline};
    if (mutex->__data.__kind == Destroyed)
      return EINVAL;
    if (delegate(&task))
      return task.result;
  }
  return knowsOwner(mutex) ? lockWithOwner(mutex, deadline)
                           : lockWord(mutex, deadline);
}

int unlockMutex(pthread_mutex_t *mutex) {
  if (mayBeDelegated(mutex)) {
    struct Task task = {.operation = MutexUnlock, .object = mutex};
    if (mutex->__data.__kind == Destroyed)
      return EINVAL;
    if (delegate(&task))
      return task.result;
  }
  if (knowsOwner(mutex)) {
    if (!isOwner(mutex, idOf(pthread_self())))
      return EPERM;
    if (--mutex->__data.__count)
      return 0;
    if (mutex->__data.__kind & Robust)
      stopHolding(mutex);
  }
  if (hasCeiling(mutex))
    releaseUnderCeiling(mutex);
  else
    releaseMutex(mutex);
  return 0;
}

/// glibc's would ask the kernel about inheritance, by a call that is denied.
EXPORT int pthread_mutex_init(pthread_mutex_t *mutex,
                              const pthread_mutexattr_t *attributes) {
  int type = 0, shared = 0, robust = 0, ceiling = 0;
  int protocol = PTHREAD_PRIO_NONE;
  if (attributes) {
    NEXT(pthread_mutexattr_gettype)(attributes, &type);
    NEXT(pthread_mutexattr_getpshared)(attributes, &shared);
    NEXT(pthread_mutexattr_getrobust)(attributes, &robust);
    NEXT(pthread_mutexattr_getprotocol)(attributes, &protocol);
  }
  if (protocol == PTHREAD_PRIO_PROTECT) {
    if (robust)
      return ENOTSUP;
    NEXT(pthread_mutexattr_getprioceiling)(attributes, &ceiling);
  }
  *mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  mutex->__data.__lock = ceiling << CeilingShift;
  mutex->__data.__kind = type | (robust ? Robust : 0) |
                         (shared || robust ? Shared : 0) |
                         (protocol == PTHREAD_PRIO_INHERIT ? Inherits : 0) |
                         (protocol == PTHREAD_PRIO_PROTECT ? Protects : 0);
  return 0;
}

static bool isHeld(pthread_mutex_t *mutex) {
  unsigned word = load(wordOf(mutex));
  return mutex->__data.__kind & Inherits ? __mvx_order_agree(word) : word;
}

EXPORT int pthread_mutex_destroy(pthread_mutex_t *mutex) {
  struct Task task = {.operation = MutexDestroy, .object = mutex};
  if (!mayBeDelegated(mutex) || !delegate(&task))
    task.result = !(mutex->__data.__kind & Robust) && isHeld(mutex) ? EBUSY : 0;
  if (!task.result)
    mutex->__data.__kind = Destroyed;
  return task.result;
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
  return lockMutex(mutex, 0);
}

EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex) {
  return lockMutex(mutex, &atOnce);
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) {
  return unlockMutex(mutex);
}

ALIAS(__pthread_mutex_init, pthread_mutex_init);
ALIAS(__pthread_mutex_destroy, pthread_mutex_destroy);
ALIAS(__pthread_mutex_lock, pthread_mutex_lock);
ALIAS(__pthread_mutex_trylock, pthread_mutex_trylock);
ALIAS(__pthread_mutex_unlock, pthread_mutex_unlock);

// These keep glibc's protocol, whose own function would spin without a call.
// Spinning would only fill the ring, so a spin lock sleeps. An unmonitored
// process wakes nobody, and so it sleeps for a short time only.
enum { SpinContended = -1, SpinHeld, SpinFree };

#ifdef __aarch64__
/// It must have the values of its partner on x86.
EXPORT int pthread_spin_init(pthread_spinlock_t *lock, int isShared) {
  (void)isShared;
  *lock = SpinFree;
  return 0;
}
#endif

EXPORT int pthread_spin_trylock(pthread_spinlock_t *lock) {
  return replace((unsigned *)lock, SpinFree, SpinHeld) == SpinFree ? 0 : EBUSY;
}

EXPORT int pthread_spin_lock(pthread_spinlock_t *lock) {
  static const long interval[] = {0, 1000000};
  if (replace((unsigned *)lock, SpinFree, SpinHeld) == SpinFree)
    return 0;
  while (exchange((unsigned *)lock, SpinContended) != SpinFree)
    if (!__mvx_order_nap(lock, SpinContended, 0))
      __mvx_syscall(CallFutex, (long)lock, FutexWait, SpinContended,
                    (long)interval, __mvx_order_mark(), 0);
  return 0;
}

EXPORT int pthread_spin_unlock(pthread_spinlock_t *lock) {
  if (exchange((unsigned *)lock, SpinFree) != SpinHeld)
    __mvx_order_wake(lock, 1, 0);
  return 0;
}
