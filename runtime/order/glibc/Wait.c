//===- Wait.c - What the primitives are made of ---------------------------===//

#include "runtime/order/glibc/Library.h"

#include <unwind.h>

const struct Deadline atOnce;

bool isValid(const struct Deadline *deadline) {
  return deadline->nanoseconds >= 0 && deadline->nanoseconds < 1000000000 &&
         (deadline->clock == CLOCK_REALTIME ||
          deadline->clock == CLOCK_MONOTONIC);
}

static int sleepOn(unsigned *word, unsigned value, int futexPrivate,
                   const struct Deadline *deadline) {
  long number = CallFutex, operation = FutexWait;
  long narrow[2];
  int64_t wide[2];
  const void *timeout = 0;
  if (!deadline) {
    if (__mvx_order_nap(word, (int)value, futexPrivate))
      return 0;
  } else if (!isValid(deadline)) {
    return EINVAL;
  } else if (deadline->seconds < 0) {
    return ETIMEDOUT;
  } else {
    operation = FutexWaitBitset;
    operation |= deadline->clock == CLOCK_REALTIME ? FutexRealTime : 0;
    wide[0] = deadline->seconds;
    narrow[0] = (long)deadline->seconds;
    wide[1] = narrow[1] = deadline->nanoseconds;
    number = narrow[0] == wide[0] ? CallFutex : CallFutex64;
    timeout = narrow[0] == wide[0] ? (void *)narrow : (void *)wide;
  }
  long result =
      __mvx_syscall(number, (long)word, operation | futexPrivate, (int)value,
                    (long)timeout, __mvx_order_mark(), -1);
  return result == -ETIMEDOUT || result == -EINTR ? (int)-result : 0;
}

int await(unsigned *word, unsigned value, int futexPrivate,
          const struct Deadline *deadline) {
  if (deadline == &atOnce)
    return EBUSY;
  bool hadBaton = dropBaton();
  int error = sleepOn(word, value, futexPrivate, deadline);
  if (hadBaton)
    takeBaton();
  return error;
}

static int awaitCancellably(unsigned *word, unsigned value, int futexPrivate,
                            const struct Deadline *deadline) {
  int type;
  // NOLINTNEXTLINE(bugprone-signal-handler): as glibc does round its own waits.
  NEXT(pthread_setcanceltype)(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
  int error = sleepOn(word, value, futexPrivate, deadline);
  NEXT(pthread_setcanceltype)(type, 0);
  return error;
}

int awaitOrCancel(unsigned *word, unsigned value, int futexPrivate,
                  const struct Deadline *deadline, void (*undo)(void *),
                  void *argument) {
  long arguments[MaxArguments] = {(long)word, (long)value, futexPrivate,
                                  (long)deadline};
  bool hadBaton = dropBaton();
  int error = (int)callGuarded(awaitCancellably, arguments, undo, argument);
  if (hadBaton)
    takeBaton();
  return error;
}

void dozeOn(const unsigned *word, unsigned value, long nanoseconds) {
  long length[] = {0, nanoseconds};
  __mvx_order_forfeit();
  __mvx_syscall(CallFutex, (long)word, FutexWait | FutexPrivate, (int)value,
                (long)length, MVX_FUTEX_OWN, 0);
}

void doze(long nanoseconds) { dozeOn(&(unsigned){0}, 0, nanoseconds); }

void stopUsing(unsigned *users, int futexPrivate) {
  if (add(users, -OneUser) == OneUser + IsBeingDestroyed)
    __mvx_order_wake(users, INT_MAX, futexPrivate);
}

void awaitLastUser(unsigned *users, int futexPrivate) {
  unsigned seen;
  while ((seen = setBits(users, IsBeingDestroyed)) >= OneUser)
    await(users, seen | IsBeingDestroyed, futexPrivate, 0);
}

// The word names the owner, so a signal's handler can always tell whether the
// code that it interrupted has the lock.
static const unsigned hasSleepers = 1U << 31;

bool takeLock(unsigned *lock) {
  unsigned self = idOf(pthread_self()), seen;
  for (unsigned mark = 0; (seen = replace(lock, 0, self | mark));
       mark = hasSleepers) {
    if ((seen & ~hasSleepers) == self)
      return false;
    if (seen & hasSleepers || replace(lock, seen, seen | hasSleepers) == seen)
      await(lock, seen | hasSleepers, FutexPrivate, 0);
  }
  return true;
}

void dropLock(void *lock) {
  if (exchange(lock, 0) & hasSleepers)
    __mvx_order_wake(lock, 1, FutexPrivate);
}

// A cleanup attribute would make every program load libgcc_s. Instead one frame
// in assembly has a personality routine of its own.
struct Guard {
  void (*undo)(void *);
  void *argument;
  struct Guard *outer;
};

static __thread struct Guard *innermost;

uint64_t callWithPersonality(void *function, const long *arguments);

_Unwind_Reason_Code undoOnUnwinding(int version, _Unwind_Action actions) {
  if (actions & _UA_CLEANUP_PHASE) {
    struct Guard *guard = innermost;
    innermost = guard->outer;
    if (guard->undo)
      guard->undo(guard->argument);
  }
  return _URC_CONTINUE_UNWIND;
}

uint64_t callGuarded(void *function, const long arguments[MaxArguments],
                     void (*undo)(void *), void *argument) {
  struct Guard guard = {undo, argument, innermost};
  innermost = &guard;
  uint64_t result = callWithPersonality(function, arguments);
  innermost = guard.outer;
  return result;
}
