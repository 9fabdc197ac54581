//===- Robust.c - Robust mutexes in private memory ------------------------===//
//
// Only a thread of this process can hold one. The kernel's list of robust
// mutexes would change it outside the order. So each thread has a list of its
// own, and frees what is still on that when it ends.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Delegate.h"
#include "runtime/order/glibc/Mutex.h"

/// In __nusers.
enum { Consistent, Inconsistent, Unrecoverable };

/// The kernel's limit too. Initialising a mutex that is held can make a cycle.
enum { MaxHeld = 2048 };

static __thread pthread_mutex_t *held;
/// A forked child has another ID, and holds nothing.
static __thread unsigned holder;

static pthread_mutex_t **linkOf(pthread_mutex_t *mutex) {
  return (pthread_mutex_t **)&mutex->__data.__list.__next;
}

int startHolding(pthread_mutex_t *mutex, unsigned self) {
  if (mutex->__data.__nusers == Unrecoverable)
    return ENOTRECOVERABLE;
  if (holder != self) {
    holder = self;
    held = 0;
    watchThreadsEnd();
  }
  *linkOf(mutex) = held;
  held = mutex;
  return mutex->__data.__nusers == Inconsistent ? EOWNERDEAD : 0;
}

void stopHolding(pthread_mutex_t *mutex) {
  pthread_mutex_t **link = &held;
  for (int i = 0; i < MaxHeld && *link && *link != mutex; ++i)
    link = linkOf(*link);
  if (*link == mutex)
    *link = *linkOf(mutex);
  *linkOf(mutex) = 0;
  if (mutex->__data.__nusers == Inconsistent)
    mutex->__data.__nusers = Unrecoverable;
}

void abandonRobustMutexes(void) {
  unsigned self = idOf(pthread_self());
  while (holder == self && held && isOwner(held, self)) {
    pthread_mutex_t *mutex = held;
    stopHolding(mutex);
    mutex->__data.__nusers = Inconsistent;
    releaseMutex(mutex);
  }
}

EXPORT int pthread_mutex_consistent(pthread_mutex_t *mutex) {
  struct Task task = {.operation = MutexRecover, .object = mutex};
  if (isSharedMutex(mutex) && delegate(&task))
    return task.result;
  if (!(mutex->__data.__kind & Robust) ||
      !isOwner(mutex, idOf(pthread_self())) ||
      mutex->__data.__nusers != Inconsistent)
    return EINVAL;
  mutex->__data.__nusers = Consistent;
  return 0;
}

ALIAS(pthread_mutex_consistent_np, pthread_mutex_consistent);
