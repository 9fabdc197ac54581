//===- Timed.c - The timed forms, and C11's -------------------------------===//
//
// On i386 each timed function has a twin for programs with a 64-bit time_t.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Library.h"

#include <threads.h>

struct WideTime {
  int64_t tv_sec;
  long tv_nsec;
};

/// glibc takes a null time to mean for ever.
#define AT(clock)                                                              \
  (time ? &(struct Deadline){clock, time->tv_sec, time->tv_nsec} : 0)

#define DEFINE(name, Time, call, ...)                                          \
  EXPORT int timed_##name(__VA_ARGS__, const Time *time) __asm__(#name);       \
  int timed_##name(__VA_ARGS__, const Time *time) { return call; }

#ifdef __LP64__
#define TIMED(name, call, ...) DEFINE(name, struct timespec, call, __VA_ARGS__)
#else
#define TIMED(name, call, ...)                                                 \
  DEFINE(name, struct timespec, call, __VA_ARGS__)                             \
  DEFINE(__##name##64, struct WideTime, call, __VA_ARGS__)
#endif

static int c11Result(int error) {
  switch (error) {
  case 0:
    return thrd_success;
  case EBUSY:
    return thrd_busy;
  case ENOMEM:
    return thrd_nomem;
  case ETIMEDOUT:
    return thrd_timedout;
  default:
    return thrd_error;
  }
}

// clang-format off
TIMED(pthread_mutex_timedlock, lockMutex(m, AT(CLOCK_REALTIME)), void *m)
TIMED(pthread_mutex_clocklock, lockMutex(m, AT(id)), void *m, clockid_t id)
TIMED(pthread_cond_timedwait, awaitCondition(c, m, AT(clockOf(c))), void *c, void *m)
TIMED(pthread_cond_clockwait, awaitCondition(c, m, AT(id)), void *c, void *m, clockid_t id)
TIMED(pthread_rwlock_timedrdlock, lockForReading(l, AT(CLOCK_REALTIME)), void *l)
TIMED(pthread_rwlock_clockrdlock, lockForReading(l, AT(id)), void *l, clockid_t id)
TIMED(pthread_rwlock_timedwrlock, lockForWriting(l, AT(CLOCK_REALTIME)), void *l)
TIMED(pthread_rwlock_clockwrlock, lockForWriting(l, AT(id)), void *l, clockid_t id)
TIMED(sem_timedwait, takeSemaphore(s, AT(CLOCK_REALTIME)), void *s)
TIMED(sem_clockwait, takeSemaphore(s, AT(id)), void *s, clockid_t id)
TIMED(pthread_timedjoin_np, joinThread(t, r, AT(CLOCK_REALTIME)), pthread_t t, void **r)
TIMED(pthread_clockjoin_np, joinThread(t, r, AT(id)), pthread_t t, void **r, clockid_t id)
TIMED(mtx_timedlock, c11Result(lockMutex(m, AT(CLOCK_REALTIME))), void *m)
TIMED(cnd_timedwait, c11Result(awaitCondition(c, m, AT(CLOCK_REALTIME))), void *c, void *m)
// clang-format on

// C11's objects are POSIX's, and glibc's functions initialise them rightly.

EXPORT int mtx_lock(mtx_t *mutex) {
  return c11Result(lockMutex((pthread_mutex_t *)mutex, 0));
}

EXPORT int mtx_trylock(mtx_t *mutex) {
  return c11Result(lockMutex((pthread_mutex_t *)mutex, &atOnce));
}

EXPORT int mtx_unlock(mtx_t *mutex) {
  return c11Result(unlockMutex((pthread_mutex_t *)mutex));
}

EXPORT int cnd_wait(cnd_t *condition, mtx_t *mutex) {
  return c11Result(
      awaitCondition((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, 0));
}

EXPORT int cnd_signal(cnd_t *condition) {
  return c11Result(pthread_cond_signal((pthread_cond_t *)condition));
}

EXPORT int cnd_broadcast(cnd_t *condition) {
  return c11Result(pthread_cond_broadcast((pthread_cond_t *)condition));
}

EXPORT void cnd_destroy(cnd_t *condition) {
  pthread_cond_destroy((pthread_cond_t *)condition);
}

EXPORT void call_once(once_flag *flag, void (*function)(void)) {
  pthread_once((pthread_once_t *)flag, function);
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t function, void *argument) {
  return c11Result(createThread(thread, 0, function, argument, true));
}

EXPORT int thrd_detach(thrd_t thread) {
  return c11Result(pthread_detach(thread));
}

EXPORT int thrd_join(thrd_t thread, int *result) {
  void *value = 0;
  int error = joinThread(thread, &value, 0);
  if (result)
    *result = (int)(intptr_t)value;
  return c11Result(error);
}
