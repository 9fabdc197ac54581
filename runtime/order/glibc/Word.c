//===- Word.c - Taking and freeing a mutex's word -------------------------===//

#include "runtime/order/glibc/Mutex.h"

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
  bool hadBaton = dropBaton();
  int error = (int)-__mvx_syscall(
      CallFutex64, (long)wordOf(mutex), operation | privacyOfMutex(mutex), 0,
      deadline ? (long)time : 0, __mvx_order_mark(), 0);
  // The kernel reports a deadlock, or an owner that has ended. POSIX blocks.
  if (error == EDEADLK || error == ESRCH) {
    unsigned never = 0;
    while ((error = await(&never, 0, FutexPrivate, deadline)) != ETIMEDOUT)
      continue;
  }
  if (hadBaton)
    takeBaton();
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

static void releaseInheriting(pthread_mutex_t *mutex) {
  unsigned *word = wordOf(mutex);
  int futexPrivate = privacyOfMutex(mutex);
  load(word);
  if (!replaceForAll(word, idOf(pthread_self()), 0))
    __mvx_syscall(CallFutex, (long)word, FutexUnlock | futexPrivate, 0, 0,
                  __mvx_order_mark(), 0);
}

//===----------------------------------------------------------------------===//
// The other kinds
//===----------------------------------------------------------------------===//

enum { Free, Held, Contended };

int lockWord(pthread_mutex_t *mutex, const struct Deadline *deadline) {
  unsigned *word = wordOf(mutex);
  if (!isOrdering() && *word == Free) {
    *word = Held;
    return 0;
  }
  if (replace(word, Free, Held) != Free) {
    if (deadline == &atOnce)
      return EBUSY;
    while (exchange(word, Contended) != Free) {
      int error = await(word, Contended, privacyOfMutex(mutex), deadline);
      if (error && error != EINTR)
        return error;
    }
  }
  enterSection(mutex);
  return 0;
}

void releaseMutex(pthread_mutex_t *mutex) {
  unsigned *word = wordOf(mutex);
  int futexPrivate = privacyOfMutex(mutex);
  mutex->__data.__owner = 0;
  if (isThreaded)
    leaveSection(mutex);
  if (mutex->__data.__kind & Inherits)
    releaseInheriting(mutex);
  else if (!isOrdering())
    *word = Free;
  else if (exchange(word, Free) == Contended)
    __mvx_order_wake(word, 1, futexPrivate);
}
