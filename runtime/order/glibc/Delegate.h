//===- Delegate.h - Process-shared locks in a shared mapping --------------===//
//
// Other processes may use these too, with any version of glibc and with the
// kernel's help. So the leader runs glibc's own function on the object itself,
// while the followers wait for its result: see runtime/abi/locks.h.
//
// The variants meet before and after, which orders the threads as well.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ORDER_GLIBC_DELEGATE_H
#define MVX_ORDER_GLIBC_DELEGATE_H

#include "runtime/order/glibc/Library.h"

#pragma GCC visibility push(hidden)

/// Grouped by the type of their object. Alarms name these by number.
enum Operation {
  MutexLock,
  MutexUnlock,
  MutexRecover,
  MutexGetCeiling,
  MutexSetCeiling,
  MutexDestroy,
  ConditionWait,
  ConditionSignal,
  ConditionBroadcast,
  ConditionDestroy,
  ReadWriteRead,
  ReadWriteWrite,
  ReadWriteUnlock,
  BarrierWait,
  BarrierDestroy,
  SemaphoreWait,
  SemaphorePost,
  SemaphoreGetValue,
};

struct Task {
  enum Operation operation;
  void *object;
  const struct Deadline *deadline;
  /// For ConditionWait. The functions serve if the mutex is not delegated.
  pthread_mutex_t *mutex;
  int (*lock)(pthread_mutex_t *, const struct Deadline *);
  int (*unlock)(pthread_mutex_t *);
  /// A ceiling or a semaphore's value: the argument, and then the answer.
  int value;
  /// What the function has returned, or its errno. It is EINTR too if a
  /// cancellation has ended the wait, which the caller must then act on.
  int result;
};

/// Returns false, having done nothing, unless the object is in a shared
/// mapping. The caller has seen that it is process-shared.
bool delegate(struct Task *task);

void forgetDelegatedWaits(void);

#pragma GCC visibility pop

#endif
