//===- Mutex.c - Mutexes and spin locks -----------------------------------===//
//
// These keep glibc's layout and protocol, so its static initialisers work, and
// a mutex in a shared mapping can be used by unmonitored processes too.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Library.h"

#include <sys/syscall.h>

/// In a mutex's __kind.
enum { TypeBits = 3, Robust = 16, Inherits = 32, Shared = 128 };

/// A plain mutex's word.
enum { Free, Held, Contended };

/// A robust mutex's word is its owner's ID, with these.
static const unsigned hasSleepers = 1U << 31, idBits = (1U << 30) - 1;

/// In a robust mutex's __owner.
enum { Inconsistent = INT_MAX, Unrecoverable = INT_MAX - 1 };

static unsigned *wordOf(pthread_mutex_t *mutex) {
  return (unsigned *)&mutex->__data.__lock;
}

static int typeOf(const pthread_mutex_t *mutex) {
  return mutex->__data.__kind & TypeBits;
}

bool isSharedMutex(const pthread_mutex_t *mutex) {
  return mutex->__data.__kind & Shared;
}

static int privacyOf(const pthread_mutex_t *mutex) {
  return isSharedMutex(mutex) ? 0 : FutexPrivate;
}

static bool knowsOwner(const pthread_mutex_t *mutex) {
  return typeOf(mutex) == PTHREAD_MUTEX_RECURSIVE ||
         typeOf(mutex) == PTHREAD_MUTEX_ERRORCHECK ||
         mutex->__data.__kind & Robust;
}

/// Other threads may be changing these fields, but never to or from \p self.
static bool isOwner(const pthread_mutex_t *mutex, unsigned self) {
  if (mutex->__data.__kind & Robust)
    return (mutex->__data.__lock & idBits) == self;
  return mutex->__data.__owner == (int)self;
}

static int lockPlain(pthread_mutex_t *mutex, const struct Deadline *deadline) {
  unsigned *word = wordOf(mutex);
  if (!isOrdering() && *word == Free) {
    *word = Held;
    return 0;
  }
  if (replace(word, Free, Held) != Free) {
    if (deadline == &atOnce)
      return EBUSY;
    while (exchange(word, Contended) != Free) {
      int error = await(word, Contended, privacyOf(mutex), deadline);
      if (error && error != EINTR)
        return error;
    }
  }
  enterSection(mutex);
  return 0;
}

/// A thread loses this link when it ends, even while it is a zombie.
static bool hasEnded(unsigned id) {
  char path[] = "/proc/0123456789/exe", *start = path + 16, target;
  do
    *--start = (char)('0' + id % 10);
  while (id /= 10);
  for (int i = 5; i >= 0; --i)
    *--start = "/proc/"[i];
  return __mvx_syscall(SYS_readlink, (long)start, (long)&target, 1, 0, 0, 0) ==
         -ENOENT;
}

/// The kernel's list of robust mutexes would change the word outside the order,
/// so a waiter looks now and then whether the owner lives.
static int lockRobust(pthread_mutex_t *mutex, unsigned self,
                      const struct Deadline *deadline) {
  static const long interval[] = {0, 20000000};
  unsigned *word = wordOf(mutex), seen;
  for (unsigned mark = 0; (seen = replace(word, 0, self | mark));
       mark = hasSleepers) {
    if (!(seen & idBits) || hasEnded(seen & idBits)) {
      if (replace(word, seen, self | (seen & hasSleepers) | mark) == seen)
        return EOWNERDEAD;
      continue;
    }
    if (deadline == &atOnce)
      return EBUSY;
    if (deadline && !isValid(deadline))
      return EINVAL;
    if (deadline && hasPassed(deadline))
      return ETIMEDOUT;
    if (replace(word, seen, seen | hasSleepers) == seen)
      __mvx_syscall(CallFutex, (long)word, FutexWait, (int)(seen | hasSleepers),
                    (long)interval, __mvx_order_mark(), 0);
  }
  return 0;
}

static void release(pthread_mutex_t *mutex) {
  unsigned *word = wordOf(mutex);
  int futexPrivate = privacyOf(mutex);
  if (isThreaded)
    leaveSection(mutex);
  if (!isOrdering())
    *word = Free;
  else if (mutex->__data.__kind & Robust ? exchange(word, 0) & hasSleepers
                                         : exchange(word, Free) == Contended)
    __mvx_order_wake(word, 1, futexPrivate);
}

int lockMutex(pthread_mutex_t *mutex, const struct Deadline *deadline) {
  if (mutex->__data.__kind & Inherits)
    return EINVAL; // Destroyed, or made by an unmonitored process.
  if (!knowsOwner(mutex))
    return lockPlain(mutex, deadline);

  unsigned self = idOf(pthread_self());
  if (isOwner(mutex, self)) {
    if (typeOf(mutex) == PTHREAD_MUTEX_RECURSIVE)
      return mutex->__data.__count == UINT_MAX ? EAGAIN
                                               : (++mutex->__data.__count, 0);
    if (typeOf(mutex) == PTHREAD_MUTEX_ERRORCHECK)
      return deadline == &atOnce ? EBUSY : EDEADLK;
  }
  int error = mutex->__data.__kind & Robust ? lockRobust(mutex, self, deadline)
                                            : lockPlain(mutex, deadline);
  if (error && error != EOWNERDEAD)
    return error;
  if (mutex->__data.__owner == Unrecoverable) {
    release(mutex);
    return ENOTRECOVERABLE;
  }
  mutex->__data.__owner = error ? Inconsistent : (int)self;
  mutex->__data.__count = 1;
  return error;
}

int unlockMutex(pthread_mutex_t *mutex) {
  if (mutex->__data.__kind & Inherits)
    return EINVAL;
  if (knowsOwner(mutex)) {
    if (!isOwner(mutex, idOf(pthread_self())))
      return EPERM;
    if (--mutex->__data.__count)
      return 0;
    mutex->__data.__owner =
        mutex->__data.__owner == Inconsistent ? Unrecoverable : 0;
  }
  release(mutex);
  return 0;
}

/// Priority inheritance and ceilings are left out.
EXPORT int pthread_mutex_init(pthread_mutex_t *mutex,
                              const pthread_mutexattr_t *attributes) {
  int type = 0, shared = 0, robust = 0;
  if (attributes) {
    NEXT(pthread_mutexattr_gettype)(attributes, &type);
    NEXT(pthread_mutexattr_getpshared)(attributes, &shared);
    NEXT(pthread_mutexattr_getrobust)(attributes, &robust);
  }
  *mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  mutex->__data.__kind =
      type | (robust ? Robust : 0) | (shared || robust ? Shared : 0);
  return 0;
}

EXPORT int pthread_mutex_destroy(pthread_mutex_t *mutex) {
  if (!(mutex->__data.__kind & Robust) && load(wordOf(mutex)))
    return EBUSY;
  mutex->__data.__kind = -1;
  return 0;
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

// Spinning would only fill the ring, so a spin lock sleeps. An unmonitored
// process wakes nobody, and so it sleeps for a short time only.
enum { SpinContended = -1, SpinHeld, SpinFree };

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
