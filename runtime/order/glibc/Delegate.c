//===- Delegate.c - Process-shared locks in a shared mapping --------------===//

#include "runtime/order/glibc/Delegate.h"
#include "runtime/abi/locks.h"
#include "runtime/order/glibc/Mutex.h"

enum { HasObject = 1, HasMutex = 2 };

//===----------------------------------------------------------------------===//
// The leader's part, which must do no ordered operation
//===----------------------------------------------------------------------===//

/// The form of a function that takes a clock and a 64-bit time.
#ifdef __LP64__
#define WIDE_NAME(name) #name
#else
#define WIDE_NAME(name) "__" #name "64"
#endif

#define UNTIL(deadline, name, ...)                                             \
  ({                                                                           \
    static void *found;                                                        \
    if (!found)                                                                \
      found = findNext(WIDE_NAME(name), 0);                                    \
    int64_t time[] = {(deadline)->seconds, (deadline)->nanoseconds};           \
    ((__typeof__(&(name)))found)(__VA_ARGS__, (deadline)->clock,               \
                                 (void *)time);                                \
  })

#define ACQUIRE(object, deadline, plain, attempt, timed)                       \
  (!(deadline)             ? NEXT(plain)(object)                               \
   : (deadline) == &atOnce ? NEXT(attempt)(object)                             \
                           : UNTIL(deadline, timed, object))

/// glibc waits with this in place of a mutex that is not delegated. A waiter
/// takes it before it gives up its own, and whoever signals passes through it.
/// So no signal overtakes a waiter.
static pthread_mutex_t standIn = PTHREAD_MUTEX_INITIALIZER;

void forgetDelegatedWaits(void) {
  standIn = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void letWaitersIn(void) {
  NEXT(pthread_mutex_lock)(&standIn);
  NEXT(pthread_mutex_unlock)(&standIn);
}

static int errorOf(int result) { return result ? errno : 0; }

static int perform(struct Task *task, void *object, pthread_mutex_t *mutex) {
  const struct Deadline *deadline = task->deadline;
  switch (task->operation) {
  case MutexLock:
    return ACQUIRE(object, deadline, pthread_mutex_lock, pthread_mutex_trylock,
                   pthread_mutex_clocklock);
  case MutexUnlock:
    return NEXT(pthread_mutex_unlock)(object);
  case MutexRecover:
    return NEXT(pthread_mutex_consistent)(object);
  case MutexGetCeiling:
    return NEXT(pthread_mutex_getprioceiling)(object, &task->value);
  case MutexSetCeiling:
    return NEXT(pthread_mutex_setprioceiling)(object, task->value,
                                              &task->value);
  case MutexDestroy:
    return NEXT(pthread_mutex_destroy)(object);
  case ConditionWait:
    return deadline ? UNTIL(deadline, pthread_cond_clockwait, object, mutex)
                    : NEXT(pthread_cond_wait)(object, mutex);
  case ConditionSignal:
    letWaitersIn();
    return NEXT(pthread_cond_signal)(object);
  case ConditionBroadcast:
    letWaitersIn();
    return NEXT(pthread_cond_broadcast)(object);
  case ConditionDestroy:
    return NEXT(pthread_cond_destroy)(object);
  case ReadWriteRead:
    return ACQUIRE(object, deadline, pthread_rwlock_rdlock,
                   pthread_rwlock_tryrdlock, pthread_rwlock_clockrdlock);
  case ReadWriteWrite:
    return ACQUIRE(object, deadline, pthread_rwlock_wrlock,
                   pthread_rwlock_trywrlock, pthread_rwlock_clockwrlock);
  case ReadWriteUnlock:
    return NEXT(pthread_rwlock_unlock)(object);
  case BarrierWait:
    return NEXT(pthread_barrier_wait)(object);
  case BarrierDestroy:
    return NEXT(pthread_barrier_destroy)(object);
  case SemaphoreWait:
    return errorOf(
        ACQUIRE(object, deadline, sem_wait, sem_trywait, sem_clockwait));
  case SemaphorePost:
    return errorOf(NEXT(sem_post)(object));
  case SemaphoreGetValue:
    return errorOf(NEXT(sem_getvalue)(object, &task->value));
  }
  __builtin_unreachable();
}

//===----------------------------------------------------------------------===//
// Cancellation. Only the leader is inside glibc, so glibc must not act on it.
// Instead the monitor makes the wait time out, and then all variants act.
//===----------------------------------------------------------------------===//

static bool isCancellationPoint(const struct Task *task) {
  return task->operation == ConditionWait ||
         (task->operation == SemaphoreWait && task->deadline != &atOnce);
}

//===----------------------------------------------------------------------===//
// Requests
//===----------------------------------------------------------------------===//

static long meet(long why, struct mvx_lock_request *request) {
  return __mvx_syscall(MVX_MEET_CALL, MVX_MEET_MARK + why, (long)request, 0, 0,
                       0, 0);
}

/// Makes the calls that glibc would make, in the leader alone, at a thread's
/// first use of a ceiling.
static void prepareForCeilings(void) {
  int unused;
  struct sched_param parameters;
  pthread_mutexattr_t attributes;
  NEXT(pthread_mutexattr_init)(&attributes);
  NEXT(pthread_mutexattr_getprioceiling)(&attributes, &unused);
  NEXT(pthread_getschedparam)(pthread_self(), &unused, &parameters);
}

static void describeMutex(struct mvx_lock_object *to, pthread_mutex_t *mutex) {
  to->address = (uintptr_t)mutex;
  to->size = sizeof *mutex;
  to->flags = mutex->__data.__kind & Robust ? MVX_LOCK_IS_ROBUST : 0;
  if (hasCeiling(mutex))
    prepareForCeilings();
}

static void describe(struct mvx_lock_request *to, const struct Task *task) {
  enum { NoClock = -1, NoWait = -2 };
  enum Operation operation = task->operation;
  const struct Deadline *deadline = task->deadline;
  to->what[0] = operation;
  to->what[1] = !deadline             ? NoClock
                : deadline == &atOnce ? NoWait
                                      : deadline->clock;
  to->what[2] = deadline ? deadline->seconds : task->value;
  to->what[3] = deadline ? deadline->nanoseconds : 0;

  struct mvx_lock_object *object = &to->objects[0];
  if (operation <= MutexDestroy) {
    describeMutex(object, task->object);
  } else {
    object->address = (uintptr_t)task->object;
    object->size = operation <= ConditionDestroy  ? sizeof(pthread_cond_t)
                   : operation <= ReadWriteUnlock ? sizeof(pthread_rwlock_t)
                   : operation <= BarrierDestroy  ? sizeof(pthread_barrier_t)
                                                  : sizeof(sem_t);
  }
  if (operation == MutexGetCeiling || operation == SemaphoreGetValue)
    object->flags |= MVX_LOCK_READS_ONLY;
  if (task->mutex && mayBeDelegated(task->mutex))
    describeMutex(&to->objects[1], task->mutex);
}

static void awaitResult(void *argument) {
  struct mvx_lock_request *request = argument;
  do
    meet(MVX_MEET_AWAIT, request);
  while (!request->is_done);
}

static void run(struct Task *task, struct mvx_lock_request *request) {
  if (leads()) {
    int saved = errno;
    void *mutex = (void *)(uintptr_t)request->objects[1].alias;
    request->result =
        perform(task, (void *)(uintptr_t)request->objects[0].alias,
                mutex ? mutex : &standIn);
    request->value = task->value;
    errno = saved;
  }
  awaitResult(request);
}

/// A signal handler may end the thread, and glibc cleans up in the leader then.
static void runGuarded(struct Task *task, struct mvx_lock_request *request) {
  bool hadBaton = dropBaton();
  callGuarded(run, (long[MaxArguments]){(long)task, (long)request}, awaitResult,
              request);
  if (hadBaton)
    takeBaton();
  task->value = request->value;
  task->result = request->result;
  if (task->result == ETIMEDOUT && request->cancelled && isWaitCancelled)
    task->result = EINTR;
}

static void waitWithStandIn(struct Task *task,
                            struct mvx_lock_request *request) {
  if (leads())
    NEXT(pthread_mutex_lock)(&standIn);
  int error = task->unlock(task->mutex);
  if (error)
    awaitResult(request);
  else
    runGuarded(task, request);
  if (leads())
    NEXT(pthread_mutex_unlock)(&standIn);
  if (!error)
    error = task->lock(task->mutex, 0);
  if (error)
    task->result = error;
}

bool delegate(struct Task *task) {
  if (!isInSharedMapping(task->object) || !__mvx_order_applies())
    return false;
  struct mvx_lock_request request = {0};
  describe(&request, task);

  int cancelState = PTHREAD_CANCEL_DISABLE;
  if (isThreaded && isCancellationPoint(task)) {
    isWaitCancelled = 0;
    pthread_testcancel();
    NEXT(pthread_setcancelstate)(PTHREAD_CANCEL_DISABLE, &cancelState);
  }
  if (cancelState == PTHREAD_CANCEL_ENABLE)
    request.cancelled = (uintptr_t)&isWaitCancelled;

  long granted = meet(MVX_MEET_DELEGATE, &request);
  if (granted == HasObject && task->mutex)
    waitWithStandIn(task, &request);
  else if (granted)
    runGuarded(task, &request);

  if (cancelState == PTHREAD_CANCEL_ENABLE)
    NEXT(pthread_setcancelstate)(cancelState, 0);
  return granted;
}
