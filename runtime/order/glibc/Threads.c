//===- Threads.c - Starting, ending and joining threads -------------------===//
//
// glibc does the work. But it decides by unordered words whether a thread has
// ended, must be sent a signal, or is the last one. So each thread has an
// ordered word too, and glibc is asked only when its answer is certain.
//
// ASan calls pthread_create and pthread_detach under a lock that is not
// ordered. They must do no ordered operation then: in a follower, the thread
// whose turn it is could be waiting for that lock.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Heap.h"
#include "runtime/order/glibc/Self.h"

#include <sys/syscall.h>

/// Counts the threads that run, and above them those that are yet to start. A
/// creator reports its children only when it ends, so that part may be negative
/// until then. The thread that leaves it 0 is the last.
static unsigned liveThreads;
enum { OneToStart = 1 << 20 };

/// Whichever thread glibc finds to be the last calls exit().
static void letOthersEndFirst(void) {
  const unsigned *count = findNext("__nptl_nthreads", 0);
  while (count && __atomic_load_n(count, __ATOMIC_SEQ_CST) > 1)
    doze(1000000);
}

/// Tells those who wait for this thread that it has ended, and returns whether
/// it was the last.
static bool announceEnd(void) {
  unsigned change = self.children * OneToStart - 1;
  bool isLast = add(&liveThreads, change) + change == 0;
  setBits(&self.state, Ended);
  __mvx_order_wake(&self.state, INT_MAX, FutexPrivate);
  return isLast;
}

/// A key's destructor, which puts itself off until the program's have run.
static void endThread(void *value) {
  if (++self.destructorRounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
    pthread_setspecific(endKey, value);
    return;
  }
  abandonRobustMutexes();
  dropBaton();
  if (!self.isAdopted) {
    enterHeapForGood();
    return;
  }
  bool isLast = announceEnd();
  for (unsigned seen; (seen = load(&self.state)) >= OneSender;)
    await(&self.state, seen, FutexPrivate, 0);
  if (isLast)
    letOthersEndFirst();
  else
    enterHeapForGood();
}

/// The monitor sends a thread here that the program's seccomp filter has
/// killed. None of its destructors run.
EXPORT void __mvx_end_thread(void) {
  if (self.isAdopted)
    announceEnd();
  __mvx_syscall(SYS_exit, 0, 0, 0, 0, 0, 0);
}

void adoptFirstThread(void) {
  NEXT(pthread_key_create)(&endKey, endThread);
  pthread_setspecific(endKey, &self);
  self.isAdopted = true;
  liveThreads = 1;
}

void forgetOtherThreads(void) {
  threadsLock = 0;
  liveThreads = self.isAdopted;
  self.children = 0;
  self.state %= OneSender;
}

static void *runThread(void *unused) {
  while (!__atomic_load_n(&self.isReady, __ATOMIC_ACQUIRE))
    dozeOn(&self.isReady, 0, 100000000);
  pthread_setspecific(endKey, &self);
  add(&liveThreads, 1 - OneToStart);
  if (self.returnsInt)
    return (void *)(intptr_t)((int (*)(void *))self.function)(self.argument);
  return ((void *(*)(void *))self.function)(self.argument);
}

void bracketCreation(int isStarting) {
  if (isStarting) {
    self.hasCreationLock = takeLock(&threadsLock);
    orderHeap();
    enterHeap(MVX_HEAP_THREAD);
    return;
  }
  leaveHeap();
  if (self.hasCreationLock) {
    self.hasCreationLock = false;
    dropLock(&threadsLock);
  }
}

int startThread(pthread_t *result, const pthread_attr_t *attributes,
                void *function, void *argument, bool returnsInt) {
  int isDetached = 0;
  if (attributes)
    NEXT(pthread_attr_getdetachstate)(attributes, &isDetached);
  // Only mvx-cc's programs are sure to take this before ASan's, if they have
  // it.
  bool isOutermost = __mvx_process->is_linked && !self.hasCreationLock &&
                     takeLock(&threadsLock);
  pthread_t made;
  orderHeap();
  enterHeap(MVX_HEAP_THREAD);
  int error = NEXT(pthread_create)(&made, attributes, runThread, 0);
  leaveHeap();
  if (!error) {
    ++self.children;
    struct Thread *thread = recordOf(made);
    thread->isDetached = isDetached;
    thread->isAdopted = true;
    thread->returnsInt = returnsInt;
    thread->function = function;
    thread->argument = argument;
    *result = made;
    __atomic_store_n(&thread->isReady, 1, __ATOMIC_RELEASE);
    __mvx_syscall(CallFutex, (long)&thread->isReady, FutexWake | FutexPrivate,
                  1, 0, 0, 0);
  }
  if (isOutermost)
    dropLock(&threadsLock);
  return error;
}

EXPORT int pthread_detach(pthread_t thread) {
  recordOf(thread)->isDetached = true;
  enterHeap(MVX_HEAP_THREAD);
  int error = NEXT(pthread_detach)(thread);
  leaveHeap();
  return error;
}

int joinThread(pthread_t thread, void **result,
               const struct Deadline *deadline) {
  if (!thread)
    return ESRCH;
  if (thread == pthread_self())
    return deadline == &atOnce ? EBUSY : EDEADLK;
  if (!recordOf(thread)->isAdopted)
    return deadline ? EINVAL : NEXT(pthread_join)(thread, result);
  if (recordOf(thread)->isDetached)
    return EINVAL;
  if (deadline != &atOnce)
    pthread_testcancel();
  unsigned *state = &recordOf(thread)->state, seen;
  while (!((seen = load(state)) & Ended)) {
    int error = deadline == &atOnce
                    ? EBUSY
                    : awaitOrCancel(state, seen, FutexPrivate, deadline, 0, 0);
    if (error && error != EINTR)
      return error;
  }
  // glibc would act on a cancellation only if it had to wait.
  int cancelState;
  NEXT(pthread_setcancelstate)(PTHREAD_CANCEL_DISABLE, &cancelState);
  // The thread may need a turn to get to its end.
  __mvx_order_forfeit();
  awaitDeath(thread);
  enterHeap(MVX_HEAP_THREAD);
  int error = NEXT(pthread_join)(thread, result);
  leaveHeap();
  __mvx_order_agree(0);
  NEXT(pthread_setcancelstate)(cancelState, 0);
  return error;
}

EXPORT int pthread_join(pthread_t thread, void **result) {
  return joinThread(thread, result, 0);
}

EXPORT int pthread_tryjoin_np(pthread_t thread, void **result) {
  return joinThread(thread, result, &atOnce);
}
