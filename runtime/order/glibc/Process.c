//===- Process.c - Starting, becoming threaded, forking and exiting -------===//

#include "runtime/order/glibc/Delegate.h"
#include "runtime/order/glibc/Heap.h"
#include "runtime/order/glibc/Streams.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

int __cxa_atexit(void (*function)(void *), void *argument, void *library);
int __register_atfork(void (*prepare)(void), void (*parent)(void),
                      void (*child)(void), void *library);

/// Other threads may still be printing. The last flush must find the same in
/// every variant's buffers, so the locks are kept.
static void stopStreams(void *unused) { lockAllStreams(false); }

/// The library is linked so that this runs before any other initialisation,
/// which makes its exit handler the last.
__attribute__((constructor)) static void start(int argc, char **argv,
                                               char **environment) {
  __mvx_order_start(auxiliaryVectorAfter(environment));
  if (__mvx_process->is_linked)
    __mvx_process->order_creation = (uintptr_t)bracketCreation;
  bypassWrappers();
  findConditionAttributes();
  NEXT(__cxa_atexit)(stopStreams, 0, 0);
}

//===----------------------------------------------------------------------===//
// Forking
//===----------------------------------------------------------------------===//

static __thread bool hasThreads, hasStreams, hasFrozen;

static void beforeFork(void) {
  hasThreads = isThreaded && takeLock(&threadsLock);
  hasStreams = lockAllStreams(false);
  hasFrozen = isThreaded && __mvx_order_freeze();
  enterHeap(MVX_HEAP_THREAD);
}

static void afterForkInParent(void) {
  leaveHeap();
  if (hasFrozen)
    __mvx_order_resume(false);
  if (hasStreams)
    unlockAllStreams(0);
  if (hasThreads)
    dropLock(&threadsLock);
}

static void afterForkInChild(void) {
  forgetHeapOrder();
  if (hasFrozen)
    __mvx_order_resume(true);
  if (!isThreaded)
    return;
  ++forkGeneration;
  forgetOtherThreads();
  forgetBaton();
  forgetDelegatedWaits();
  forgetStreamLocks();
  resetWrappersLocks();
}

/// The other threads must be frozen after the program's handlers have taken
/// their locks. They may need malloc to get to that point, so it must be before
/// a sanitizer's handlers lock that. The last to be registered runs first.
static void registerForkHandlers(void) {
  static bool isRegistered;
  if (isRegistered)
    return;
  isRegistered = true;
  NEXT(__register_atfork)(beforeFork, afterForkInParent, afterForkInChild, 0);
}

EXPORT int __register_atfork(void (*prepare)(void), void (*parent)(void),
                             void (*child)(void), void *library) {
  // A sanitizer starts before the C library has found the environment.
  if (environ)
    registerForkHandlers();
  return NEXT(__register_atfork)(prepare, parent, child, library);
}

//===----------------------------------------------------------------------===//
// The second thread
//===----------------------------------------------------------------------===//

static int compareNothing(const void *left, const void *right) { return 0; }

/// Here glibc would make a system call at first use, in whichever thread that
/// happens to be, and under no lock of ours.
static void settleFirstUses(void) {
  // After this many arenas, malloc counts the processors to limit them.
  NEXT(mallopt)(M_ARENA_TEST, INT_MAX);
  // The first large sort asks how much memory there is.
  static long many[256];
  NEXT(qsort)(many, sizeof many / sizeof *many, sizeof *many, compareNothing);
}

static void becomeThreaded(void) {
  if (isThreaded)
    return;
  registerForkHandlers();
  adoptFirstThread();
  settleFirstUses();
  engageWrappers();
  isThreaded = true;
}

int createThread(pthread_t *result, const pthread_attr_t *attributes,
                 void *function, void *argument, bool returnsInt) {
  becomeThreaded();
  noteLibraries();
  return startThread(result, attributes, function, argument, returnsInt);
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

/// glibc makes the threads for this itself.
EXPORT int timer_create(clockid_t clock, struct sigevent *event,
                        timer_t *timer) {
  if (event && event->sigev_notify == SIGEV_THREAD)
    becomeThreaded();
  return NEXT(timer_create)(clock, event, timer);
}

// Everything else is passed on by a jump, so that the monitor can still tell a
// sanitizer's calls by their return address.
EXPORT long anyCall(long number, long a, long b, long c, long d, long e,
                    long f) __asm__("syscall");

long anyCall(long number, long a, long b, long c, long d, long e, long f) {
  bool canBeMarked = isWaitOrWake(number, (int)b);
  if (canBeMarked)
    e = __mvx_order_mark_for((void *)a);
  if (canBeMarked && e == MVX_FUTEX_IN_STEP) {
    long result = __mvx_syscall(number, a, b, c, d, e, f);
    if (result < 0)
      errno = (int)-result;
    return result < 0 ? -1 : result;
  }
  static __typeof__(&anyCall) next;
  if (!next)
    next = findNext("syscall", 0);
  __attribute__((musttail)) return next(number, a, b, c, d, e, f);
}
