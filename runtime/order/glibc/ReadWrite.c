//===- ReadWrite.c - Locks for readers and writers ------------------------===//
//
// One word holds the state. glibc initialises the object, and the fields that
// say whether it is shared and whom it prefers are read where it puts them.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Delegate.h"

enum {
  ReaderBits = (1 << 20) - 1,
  /// Counted only if writers are preferred, to keep new readers out.
  OneWaitingWriter = 1 << 20,
  WaitingWriterBits = 511 << 20,
  HasWriter = 1 << 29,
  HasSleepers = 1 << 30,
};

static unsigned *stateOf(pthread_rwlock_t *lock) {
  return &lock->__data.__readers;
}

static int privacyOf(const pthread_rwlock_t *lock) {
  return lock->__data.__shared ? 0 : FutexPrivate;
}

static bool delegateLock(struct Task *task) {
  return !privacyOf(task->object) && delegate(task);
}

static bool isWriter(const pthread_rwlock_t *lock) {
  return lock->__data.__cur_writer == (int)idOf(pthread_self());
}

/// Adds \p change to the state once none of the \p obstacles is in it.
static int enter(pthread_rwlock_t *lock, unsigned obstacles, unsigned change,
                 const struct Deadline *deadline) {
  unsigned *state = stateOf(lock), seen = 0;
  for (;;) {
    unsigned from = seen;
    if (!(from & obstacles)) {
      if ((from & ReaderBits) == ReaderBits)
        return EAGAIN;
      seen = replace(state, from, from + change);
      if (seen == from)
        return 0;
    } else if (deadline == &atOnce) {
      return EBUSY;
    } else {
      seen = replace(state, from, from | HasSleepers);
      if (seen != from)
        continue;
      int error = await(state, from | HasSleepers, privacyOf(lock), deadline);
      if (error && error != EINTR)
        return error;
      seen = 0;
    }
  }
}

/// Takes \p change out of the state. The object may be freed straight after.
static void leave(pthread_rwlock_t *lock, unsigned change) {
  unsigned *state = stateOf(lock), seen = change, from, to;
  int futexPrivate = privacyOf(lock);
  do {
    from = seen;
    to = from - change;
    if (change != 1 || !(to & ReaderBits))
      to &= ~HasSleepers;
  } while ((seen = replace(state, from, to)) != from);
  if (from & ~to & HasSleepers)
    __mvx_order_wake(state, INT_MAX, futexPrivate);
}

static int checkRequest(const pthread_rwlock_t *lock,
                        const struct Deadline *deadline) {
  if (deadline && !isValid(deadline))
    return EINVAL;
  return deadline != &atOnce && isWriter(lock) ? EDEADLK : 0;
}

int lockForReading(pthread_rwlock_t *lock, const struct Deadline *deadline) {
  struct Task task = {
      .operation = ReadWriteRead, .object = lock, .deadline = deadline};
  if (delegateLock(&task))
    return task.result;
  int error = checkRequest(lock, deadline);
  return error ? error
               : enter(lock, HasWriter | WaitingWriterBits, 1, deadline);
}

static bool joinWaitingWriters(pthread_rwlock_t *lock) {
  unsigned seen = 0, from;
  do {
    from = seen;
    if ((from & WaitingWriterBits) == WaitingWriterBits)
      return false;
  } while ((seen = replace(stateOf(lock), from, from + OneWaitingWriter)) !=
           from);
  return true;
}

int lockForWriting(pthread_rwlock_t *lock, const struct Deadline *deadline) {
  struct Task task = {
      .operation = ReadWriteWrite, .object = lock, .deadline = deadline};
  if (delegateLock(&task))
    return task.result;
  int error = checkRequest(lock, deadline);
  if (error)
    return error;
  bool isCounted =
      lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP &&
      deadline != &atOnce && joinWaitingWriters(lock);
  error = enter(lock, HasWriter | ReaderBits,
                HasWriter - (isCounted ? OneWaitingWriter : 0), deadline);
  if (!error)
    lock->__data.__cur_writer = (int)idOf(pthread_self());
  else if (isCounted)
    leave(lock, OneWaitingWriter);
  return error;
}

EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t *lock) {
  return lockForReading(lock, 0);
}

EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock) {
  return lockForReading(lock, &atOnce);
}

EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t *lock) {
  return lockForWriting(lock, 0);
}

EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t *lock) {
  return lockForWriting(lock, &atOnce);
}

// The caller holds the lock, so the writer's field cannot be changing. It is
// not compared with the caller's ID, which is another in a forked child.
EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock) {
  struct Task task = {.operation = ReadWriteUnlock, .object = lock};
  if (delegateLock(&task))
    return task.result;
  bool wrote = lock->__data.__cur_writer;
  if (wrote)
    lock->__data.__cur_writer = 0;
  leave(lock, wrote ? HasWriter : 1);
  return 0;
}

ALIAS(__pthread_rwlock_rdlock, pthread_rwlock_rdlock);
ALIAS(__pthread_rwlock_tryrdlock, pthread_rwlock_tryrdlock);
ALIAS(__pthread_rwlock_wrlock, pthread_rwlock_wrlock);
ALIAS(__pthread_rwlock_trywrlock, pthread_rwlock_trywrlock);
ALIAS(__pthread_rwlock_unlock, pthread_rwlock_unlock);
