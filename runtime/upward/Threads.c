//===- Threads.c - Gives each thread its home pair ------------------------===//
//
// A thread has one mapping. Its pages cost nothing until they are touched.
//
//     upward stack | guard | landing area for signals | guard page
//
//===----------------------------------------------------------------------===//

#include "runtime/upward/Replaced.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <threads.h>

/// Stands in for an unlimited RLIMIT_STACK.
#define MOST_MAIN_SIZE (16384 * MIB)
/// More than glibc's descriptor of a thread, which is at the top of its stack.
#define DESCRIPTOR_ROOM (2 * PAGE_SIZE)
#define SET_ID_SIGNAL 33

extern void *__libc_stack_end;

/// With --diversify=layout: see runtime/support/Shift.c.
extern const char __mvx_layout_shift[] __attribute__((weak));
__typeof__(pthread_create) __mvx_shifted_pthread_create __attribute__((weak));
__typeof__(thrd_create) __mvx_shifted_thrd_create __attribute__((weak));

/// Lies at the start of a mapping until its thread runs.
struct Start {
  struct Range mapping;
  size_t upwardSize, downwardSize;
  void *(*function)(void *);
  void *argument;
};

static pthread_key_t endKey;
static struct Thread *firstThread;

static void unmap(struct Range mapping) {
  systemCall(SYS_munmap, (long)mapping.start, (long)mapping.size, 0, 0);
}

/// Its last bytes hold a record when the upward stack has run out.
static struct Range landingOf(struct Range mapping) {
  return (struct Range){mapping.start + mapping.size - PAGE_SIZE - LANDING_SIZE,
                        LANDING_SIZE - MVX_LINKAGE_SIZE};
}

static struct Start *mapHome(size_t downwardSize, size_t size, size_t guard) {
  size_t total = size + guard + LANDING_SIZE + PAGE_SIZE;
  struct Range mapping = {__mvx_reserve(total), total};
  if (!mapping.start)
    return NULL;
  if (!__mvx_make_writable(mapping.start, size) ||
      !__mvx_make_writable(landingOf(mapping).start, LANDING_SIZE)) {
    unmap(mapping);
    return NULL;
  }
  struct Start *start = (struct Start *)mapping.start;
  *start = (struct Start){mapping, size, downwardSize, NULL, NULL};
  return start;
}

/// \p end is the upper end of the thread's own stack.
static void moveIn(const struct Start *start, uintptr_t end, size_t size) {
  struct Range mapping = start->mapping, landing = landingOf(mapping);
  __mvx_set_landing(landing);
  thisThread.self = (uintptr_t)&thisThread;
  thisThread.homeEnd = mapping.start + start->upwardSize;
  thisThread.home.stack =
      (struct Range){mapping.start, landing.start - mapping.start};
  __mvx_empty_pair(&thisThread.home);
  thisThread.ownStack.start = end - size;
  SIGNAL_FENCE();
  thisThread.ownStack.size = size;
}

/// A key's destructor, which puts itself off until the program's have run.
static void moveOut(void *value) {
  if (++thisThread.destructorRounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
    pthread_setspecific(endKey, value);
    return;
  }
  struct Range stack = thisThread.home.stack;
  thisThread.ownStack.size = thisThread.home.stack.size = 0;
  thisThread.hasLanding = false;
  stack_t none = {.ss_flags = SS_DISABLE};
  systemCall(SYS_sigaltstack, (long)&none, 0, 0, 0);
  thisThread.hasLanding = false; // A handler may have set it.
  unmap((struct Range){stack.start, stack.size + LANDING_SIZE + PAGE_SIZE});
}

static size_t mainSize(void) {
  struct rlimit limit = {0};
  systemCall(SYS_getrlimit, RLIMIT_STACK, (long)&limit, 0, 0);
  return limit.rlim_cur < MOST_MAIN_SIZE ? limit.rlim_cur : MOST_MAIN_SIZE;
}

void __mvx_start_first_thread(void) {
  __mvx_stack_shift = (uintptr_t)__mvx_layout_shift;
  if (pthread_key_create(&endKey, moveOut))
    FATAL("no thread-specific key is left for the upward stack");
  size_t size = mainSize();
  uintptr_t end = (uintptr_t)__libc_stack_end;
  if (end - (uintptr_t)&size >= size) // Another thread has loaded the runtime.
    return;

  // The guard is also the room for a limit that is raised later.
  size_t upward = __mvx_upward_size(size);
  bool isAmple = upward > 2 * size;
  struct Start *start = isAmple ? mapHome(size, upward, MOST_MAIN_SIZE) : NULL;
  for (; !start && upward >= MIB / 16; upward = alignUp(upward / 2, PAGE_SIZE))
    start = mapHome(size, upward, GUARD_SIZE);
  if (!start)
    FATAL("no memory for the upward stack");
  moveIn(start, end, size);
  firstThread = &thisThread;
}

/// The kernel applies a new limit only to the downward stack.
static int followLimit(int result, int resource) {
  if (result != 0 || resource != RLIMIT_STACK || !firstThread)
    return result;
  struct Range stack = firstThread->home.stack;
  size_t size = __mvx_upward_size(mainSize());
  if (size > stack.size - GUARD_SIZE)
    size = stack.size - GUARD_SIZE;
  if (stack.start + size > firstThread->homeEnd &&
      __mvx_make_writable(stack.start, size))
    firstThread->homeEnd = stack.start + size;
  return result;
}

int REPLACEMENT(setrlimit)(int resource, const struct rlimit *limit) {
  return followLimit(NEXT(setrlimit)(resource, limit), resource);
}

int REPLACEMENT(prlimit)(pid_t process, int resource,
                         const struct rlimit *limit, struct rlimit *old) {
  return followLimit(NEXT(prlimit)(process, resource, limit, old), resource);
}

static void *__mvx_run_thread(void *record) {
  struct Start start = *(struct Start *)record;
  size_t size = start.downwardSize;
  moveIn(&start, (uintptr_t)pthread_self(),
         size > DESCRIPTOR_ROOM ? size - DESCRIPTOR_ROOM : 0);
  pthread_setspecific(endKey, &thisThread);
  __attribute__((musttail)) return start.function(start.argument);
}

static struct Start *prepare(const pthread_attr_t *attributes, void *function,
                             void *argument) {
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  size_t size = 0;
  pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
  pthread_attr_destroy(&defaults);
  struct Start *start =
      size > SIZE_MAX / 4 ? NULL
                          : mapHome(size, __mvx_upward_size(size), GUARD_SIZE);
  if (start) {
    start->function = function;
    start->argument = argument;
  }
  return start;
}

static int finish(struct Start *start, int error) {
  static bool isWrapped;
  if (error)
    unmap(start->mapping);
  else if (!__atomic_exchange_n(&isWrapped, true, __ATOMIC_RELAXED))
    __mvx_upward_wrap_handler(SET_ID_SIGNAL); // The first thread brings it.
  return error;
}

int REPLACEMENT(pthread_create)(pthread_t *thread,
                                const pthread_attr_t *attributes,
                                void *(*function)(void *), void *argument) {
  struct Start *start = prepare(attributes, function, argument);
  if (!start)
    return EAGAIN;
  __typeof__(&pthread_create) create = __mvx_shifted_pthread_create
                                           ? __mvx_shifted_pthread_create
                                           : NEXT(pthread_create);
  return finish(start, create(thread, attributes, __mvx_run_thread, start));
}

int REPLACEMENT(thrd_create)(thrd_t *thread, thrd_start_t function,
                             void *argument) {
  struct Start *start = prepare(NULL, function, argument);
  if (!start)
    return thrd_nomem;
  __typeof__(&thrd_create) create =
      __mvx_shifted_thrd_create ? __mvx_shifted_thrd_create : NEXT(thrd_create);
  return finish(
      start,
      create(thread, (thrd_start_t)(void (*)(void))__mvx_run_thread, start));
}

/// Such a child would share this thread's state, or find none at all.
int REPLACEMENT(clone)(int (*function)(void *), void *stack, int flags,
                       void *argument, pid_t *parentId, void *storage,
                       pid_t *childId) {
  static const char signature[] = {MVX_ENTRY_SIGNATURE};
  bool runsAlongside = (flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM;
  if (function && (runsAlongside || flags & CLONE_SETTLS) &&
      !__builtin_memcmp((const void *)function, signature, sizeof signature))
    FATAL("with -mreverse-stack --libc=system, clone() cannot start a function "
          "with CLONE_SETTLS, or with CLONE_VM but not CLONE_VFORK");
  return NEXT(clone)(function, stack, flags, argument, parentId, storage,
                     childId);
}
