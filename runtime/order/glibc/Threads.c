//===- Threads.c - Creating, joining, signalling and cancelling -----------===//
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

#include "runtime/order/glibc/Delegate.h"

#include <signal.h>
#include <sys/syscall.h>

enum {
  Ended = 1,
  Cancelled = 2,
  CancelDisabled = 4,
  /// Counts the threads that are sending it a signal. It does not end
  /// meanwhile.
  OneSender = 8,
};

struct Thread {
  unsigned state;
  /// False in the threads that glibc makes for itself.
  bool isAdopted;
  bool isDetached, returnsInt, hasCreationLock;
  unsigned children;
  unsigned char destructorRounds;
  /// Set by the creator, once the following are.
  unsigned isReady;
  void *function, *argument;
};

static __thread struct Thread self;

unsigned threadsLock;

/// Counts the threads that run, and above them those that are yet to start. A
/// creator reports its children only when it ends, so that part may be negative
/// until then. The thread that leaves it 0 is the last.
static unsigned liveThreads;
enum { OneToStart = 1 << 20 };

static pthread_key_t endKey;

/// Every thread's static storage is at the same distance from its descriptor.
static struct Thread *recordOf(pthread_t thread) {
  return (struct Thread *)(thread + ((uintptr_t)&self - pthread_self()));
}

/// A thread's clock is named after its ID.
unsigned idOf(pthread_t thread) {
  clockid_t clock = 0;
  NEXT(pthread_getcpuclockid)(thread, &clock);
  return (unsigned)~clock >> 3;
}

/// Whichever thread glibc finds to be the last calls exit().
static void letOthersEndFirst(void) {
  const unsigned *count = findNext("__nptl_nthreads", 0);
  while (count && __atomic_load_n(count, __ATOMIC_SEQ_CST) > 1)
    doze(1000000);
}

/// A key's destructor, which puts itself off until the program's have run.
static void endThread(void *value) {
  if (++self.destructorRounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
    pthread_setspecific(endKey, value);
    return;
  }
  abandonRobustMutexes();
  yieldTurn();
  if (!self.isAdopted)
    return;
  unsigned change = self.children * OneToStart - 1;
  bool isLast = add(&liveThreads, change) + change == 0;
  unsigned seen = setBits(&self.state, Ended) | Ended;
  __mvx_order_wake(&self.state, INT_MAX, FutexPrivate);
  for (; seen >= OneSender; seen = load(&self.state))
    await(&self.state, seen, FutexPrivate, 0);
  if (isLast)
    letOthersEndFirst();
}

void adoptFirstThread(void) {
  NEXT(pthread_key_create)(&endKey, endThread);
  pthread_setspecific(endKey, &self);
  self.isAdopted = true;
  liveThreads = 1;
}

void watchThreadsEnd(void) {
  if (isThreaded && !self.isAdopted)
    pthread_setspecific(endKey, &self);
}

void forgetOtherThreads(void) {
  threadsLock = 0;
  liveThreads = self.isAdopted;
  self.children = 0;
  self.state %= OneSender;
}

static void *runThread(void *unused) {
  while (!__atomic_load_n(&self.isReady, __ATOMIC_ACQUIRE))
    __mvx_syscall(CallFutex, (long)&self.isReady, FutexWait | FutexPrivate, 0,
                  0, 0, 0);
  pthread_setspecific(endKey, &self);
  add(&liveThreads, 1 - OneToStart);
  if (self.returnsInt)
    return (void *)(intptr_t)((int (*)(void *))self.function)(self.argument);
  return ((void *(*)(void *))self.function)(self.argument);
}

void bracketCreation(int isStarting) {
  if (isStarting)
    self.hasCreationLock = takeLock(&threadsLock);
  else if (self.hasCreationLock) {
    self.hasCreationLock = false;
    dropLock(&threadsLock);
  }
}

int createThread(pthread_t *result, const pthread_attr_t *attributes,
                 void *function, void *argument, bool returnsInt) {
  becomeThreaded();
  int isDetached = 0;
  if (attributes)
    NEXT(pthread_attr_getdetachstate)(attributes, &isDetached);
  // Only mvx-cc's programs are sure to take this before ASan's, if they have
  // it.
  bool isOutermost = __mvx_process->is_linked && !self.hasCreationLock &&
                     takeLock(&threadsLock);
  pthread_t made;
  int error = NEXT(pthread_create)(&made, attributes, runThread, 0);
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

EXPORT int pthread_create(pthread_t *result, const pthread_attr_t *attributes,
                          void *(*function)(void *), void *argument) {
  return createThread(result, attributes, function, argument, false);
}

#ifdef __i386__
// A sanitizer asks for this version by name. The linker would merge an alias.
EXPORT int versionedCreate(pthread_t *result, const pthread_attr_t *attributes,
                           void *(*function)(void *), void *argument) {
  return createThread(result, attributes, function, argument, false);
}
__asm__(".symver versionedCreate, pthread_create@GLIBC_2.1, remove");
#endif

EXPORT int pthread_detach(pthread_t thread) {
  recordOf(thread)->isDetached = true;
  return NEXT(pthread_detach)(thread);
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
  int error = NEXT(pthread_join)(thread, result);
  NEXT(pthread_setcancelstate)(cancelState, 0);
  return error;
}

EXPORT int pthread_join(pthread_t thread, void **result) {
  return joinThread(thread, result, 0);
}

EXPORT int pthread_tryjoin_np(pthread_t thread, void **result) {
  return joinThread(thread, result, &atOnce);
}

/// Keeps a thread from ending. Returns its state.
static unsigned startSending(pthread_t thread) {
  return add(&recordOf(thread)->state, OneSender);
}

static void finishSending(pthread_t thread) {
  unsigned *state = &recordOf(thread)->state;
  if (add(state, -OneSender) & Ended)
    __mvx_order_wake(state, INT_MAX, FutexPrivate);
}

EXPORT int pthread_kill(pthread_t thread, int number) {
  if (thread == pthread_self())
    return NEXT(pthread_kill)(thread, number);
  int error =
      startSending(thread) & Ended ? 0 : NEXT(pthread_kill)(thread, number);
  finishSending(thread);
  return error;
}

//===----------------------------------------------------------------------===//
// Cancellation. glibc marks the victim from outside, which it would notice at a
// different call in each variant. Here a thread only ever cancels itself: after
// an ordered read, or in the handler of a signal, which the monitor delivers at
// one point.
//===----------------------------------------------------------------------===//

enum { CancelSignal = 32 };

struct KernelAction {
  void (*handler)(int, siginfo_t *, void *);
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
};

static struct KernelAction glibcsAction;

/// With the asynchronous type, which a blocking call has, glibc would unwind
/// before it has set all its marks, and a destructor would wait for the rest.
static void cancelSelf(void) {
  int type;
  NEXT(pthread_setcanceltype)(PTHREAD_CANCEL_DEFERRED, &type);
  NEXT(pthread_cancel)(pthread_self());
  NEXT(pthread_setcanceltype)(type, 0);
}

static void handleCancel(int number, siginfo_t *info, void *context) {
  if (!(load(&self.state) & Cancelled))
    return;
  cancelDelegatedWait();
  cancelSelf();
  if ((uintptr_t)glibcsAction.handler > (uintptr_t)SIG_IGN)
    glibcsAction.handler(number, info, context);
}

static void installCancelHandler(void) {
  // At its first cancellation glibc loads the unwinder and installs a handler.
  // With every flag set, this descriptor needs nothing more.
  static _Alignas(64) unsigned char cancelledLongAgo[4096];
  for (size_t i = 0; i < sizeof cancelledLongAgo; ++i)
    cancelledLongAgo[i] = UCHAR_MAX;
  NEXT(pthread_cancel)((pthread_t)cancelledLongAgo);

  __mvx_syscall(SYS_rt_sigaction, CancelSignal, 0, (long)&glibcsAction,
                sizeof glibcsAction.mask, 0, 0);
  struct KernelAction action = glibcsAction;
  action.handler = handleCancel;
  __mvx_syscall(SYS_rt_sigaction, CancelSignal, (long)&action, 0,
                sizeof action.mask, 0, 0);
}

EXPORT int pthread_cancel(pthread_t thread) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int cancelState;
  NEXT(pthread_setcancelstate)(PTHREAD_CANCEL_DISABLE, &cancelState);
  pthread_once(&once, installCancelHandler);
  startSending(thread);
  unsigned seen = setBits(&recordOf(thread)->state, Cancelled);
  if (thread == pthread_self())
    cancelSelf();
  else if (!(seen & (Ended | Cancelled | CancelDisabled)))
    __mvx_syscall(SYS_tgkill, __mvx_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0),
                  idOf(thread), CancelSignal, 0, 0, 0);
  finishSending(thread);
  NEXT(pthread_setcancelstate)(cancelState, 0);
  return 0;
}

EXPORT void pthread_testcancel(void) {
  if (load(&self.state) & Cancelled) {
    cancelSelf();
    NEXT(pthread_testcancel)();
  }
}

// No signal is sent while cancellation is disabled: it would cut a sleep short.
EXPORT int pthread_setcancelstate(int state, int *old) {
  if (state == PTHREAD_CANCEL_DISABLE)
    setBits(&self.state, CancelDisabled);
  else if (state == PTHREAD_CANCEL_ENABLE &&
           clearBits(&self.state, CancelDisabled) & Cancelled)
    cancelSelf();
  return NEXT(pthread_setcancelstate)(state, old);
}
