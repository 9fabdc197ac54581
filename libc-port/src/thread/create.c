/* pthread_create, for stacks of either direction. The rest of the thread
 * library is musl's, whose descriptor and thread list this fills in.
 *
 * One mapping holds all that a thread owns, in the direction of growth:
 *
 *     landing area | thread-local storage | keys' values | stack | guard
 *
 * A stack that the program supplies is used for nothing but frames. */
#define _GNU_SOURCE
#include "landing.h"
#include "libc.h"
#include "pthread_impl.h"
#include "stdio_impl.h"
#include "task.h"
#include "thread_area.h"

/* Beyond the size that was asked for: room for a signal frame and its red zone.
 */
#define SPARE_STACK_SIZE 16384

/* Each of these is replaced if the program links the part that owns it. */
static volatile size_t noKeys;
weak_alias(noKeys, __pthread_tsd_size);
static void *noValues[1];
weak_alias(noValues, __pthread_tsd_main);
static FILE *volatile noStream;
weak_alias(noStream, __stdin_used);
weak_alias(noStream, __stdout_used);
weak_alias(noStream, __stderr_used);

/* A thread with explicit scheduling waits at a gate until that is applied. */
enum Gate { GateOpen, GateShut, GateRefused };

struct Start {
  void *(*function)(void *);
  void *argument;
  int returnsInt;
  volatile int gate;
  void *landing;
  unsigned long long mask;
};

struct NewThread {
  struct pthread *descriptor;
  struct Start *start;
  struct Stack stack;
};

static void awaitGate(struct Start *start) {
  int gate;
  while ((gate = start->gate) == GateShut)
    __futexwait(&start->gate, GateShut, 1);
  if (gate == GateOpen)
    return;
  for (;;)
    __syscall(SYS_exit, 0);
}

static _Noreturn void runThread(void *argument) {
  struct Start *start = argument;
  awaitGate(start);
  __landing_install(start->landing);
  __restore_sigs(&start->mask);
  __mvx_order_agree(0); /* For the thread's first turn. */
  if (start->returnsInt) {
    int (*function)(void *) = (void *)start->function;
    __pthread_exit((void *)(intptr_t)function(start->argument));
  }
  __pthread_exit(start->function(start->argument));
}

static void enableLock(FILE *stream) {
  if (stream && stream->lock < 0)
    stream->lock = 0;
}

static void becomeThreaded(void) {
  for (FILE *stream = *__ofl_lock(); stream; stream = stream->next)
    enableLock(stream);
  __ofl_unlock();
  enableLock(__stdin_used);
  enableLock(__stdout_used);
  enableLock(__stderr_used);
  __syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, SIGPT_SET, 0, _NSIG / 8);
  __pthread_self()->tsd = __pthread_tsd_main;
  libc.threaded = 1;
}

static int allocate(struct NewThread *thread, const pthread_attr_t *attr) {
  size_t startSize = alignUp(sizeof(struct Start), MVX_STACK_ALIGN);
  size_t tlsSize = alignUp(libc.tls_size, MVX_STACK_ALIGN);
  size_t size = __landing_size() + tlsSize + __pthread_tsd_size + startSize;
  size_t guard = 0;
  if (!attr->_a_stackaddr) {
    size += attr->_a_stacksize + SPARE_STACK_SIZE;
    guard = attr->_a_guardsize;
    if (guard && guard < THREAD_GUARD_SIZE)
      guard = THREAD_GUARD_SIZE;
  }
  struct MappedStack memory;
  if (__stack_map(&memory, size, guard))
    return EAGAIN;

  struct Stack stack = memory.stack;
  void *landing = takeFromStack(&stack, __landing_size());
  struct pthread *new = __copy_tls((void *)takeFromStack(&stack, tlsSize));
  new->tsd = (void **)takeFromStack(&stack, __pthread_tsd_size);
  struct Start *start = (void *)takeFromStack(&stack, startSize);
  start->landing = landing;
  if (attr->_a_stackaddr) {
    /* musl's attributes hold a stack's top. */
    stack.size = attr->_a_stacksize;
    stack.base = (char *)attr->_a_stackaddr - stack.size;
  }

  new->self = new;
  new->map_base = (unsigned char *)memory.mapping;
  new->map_size = memory.mappingSize;
  new->stack = stack.base + stack.size;
  new->stack_size = stack.size;
  new->guard_size = guard ? attr->_a_guardsize : 0;
  new->locale = &libc.global_locale;
  new->detach_state = attr->_a_detach ? DT_DETACHED : DT_JOINABLE;
  new->robust_list.head = (void *)&new->robust_list.head;
  new->canary = __pthread_self()->canary;
  *thread = (struct NewThread){new, start, stack};
  return 0;
}

static long cloneThread(const struct NewThread *thread) {
  struct CloneRequest request = {
      .flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND |
               CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS |
               CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID,
      .parentTid = &thread->descriptor->tid,
      .tls = thread->descriptor,
      .childTid = &__thread_is_ending,
  };
#ifdef __i386__
  struct ThreadArea area = describeThreadArea(currentGdtEntry(), request.tls);
  request.tls = &area;
#endif
  return startTask(&request, thread->stack, runThread, thread->start);
}

static int applyScheduling(const struct NewThread *thread,
                           const pthread_attr_t *attr) {
  volatile int *gate = &thread->start->gate;
  int error = -__syscall(SYS_sched_setscheduler, thread->descriptor->tid,
                         attr->_a_policy, &attr->_a_prio);
  if (error)
    __announce_thread_end();
  a_store(gate, error ? GateRefused : GateOpen);
  __wake(gate, 1, 1);
  __await_thread_end();
  return error;
}

/* Starts the thread and puts it on the thread list. */
static int launch(const struct NewThread *thread, const pthread_attr_t *attr) {
  struct pthread *self = __pthread_self(), *new = thread->descriptor;
  unsigned long long mask;
  /* The library's own signals must get through while this waits for the lock.
   * After that none may, since the new thread has no landing area yet. */
  __block_app_sigs(&mask);
  __tl_lock();
  __block_all_sigs(0);
  thread->start->mask = mask & ~(1ULL << (SIGCANCEL - 1));
  thread->start->gate = attr->_a_sched ? GateShut : GateOpen;
  if (!libc.threads_minus_1++)
    libc.need_locks = 1;

  int error = cloneThread(thread) < 0 ? EAGAIN : 0;
  if (!error && attr->_a_sched)
    error = applyScheduling(thread, attr);
  if (!error) {
    new->prev = self;
    new->next = self->next;
    self->next = new->next->prev = new;
  } else if (!--libc.threads_minus_1 && !isOrdering()) {
    libc.need_locks = 0;
  }
  __tl_unlock();
  __restore_sigs(&mask);
  return error;
}

int __pthread_create(pthread_t *result, const pthread_attr_t *given,
                     void *(*function)(void *), void *argument) {
  if (!libc.threaded)
    becomeThreaded();
  int isC11 = given == __ATTRP_C11_THREAD;
  pthread_attr_t attr = {0};
  __acquire_ptc();
  if (given && !isC11) {
    attr = *given;
  } else {
    attr._a_stacksize = __default_stacksize;
    attr._a_guardsize = __default_guardsize;
  }

  struct NewThread thread;
  int error = allocate(&thread, &attr);
  if (!error) {
    thread.start->function = function;
    thread.start->argument = argument;
    thread.start->returnsInt = isC11;
    /* As in glibc, the new thread can rely on this having been stored. */
    *result = thread.descriptor;
    error = launch(&thread, &attr);
    if (error)
      __munmap(thread.descriptor->map_base, thread.descriptor->map_size);
  }
  __release_ptc();
  return error;
}

weak_alias(__pthread_create, pthread_create);
