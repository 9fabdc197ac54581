// The replaced functions answer as glibc's own do, which the first run shows.
//
// LOCKSTEP: own
// RUN: clang -D_GNU_SOURCE -DLIBRARY -shared -fPIC %s -o %t.so
// RUN: clang -D_GNU_SOURCE %s %t.so -o %t && %t
// RUN: env WAYS=stock %every-way %s %t %t.so
// RUN: clang -m32 -DLIBRARY -shared -fPIC %s -o %t.32.so
// RUN: env WAYS=stock32 %every-way %s %t %t.32.so -D_FILE_OFFSET_BITS=64 \
// RUN:   -D_TIME_BITS=64 -D_FORTIFY_SOURCE=2

#ifdef LIBRARY
// A library may use the names of glibc's functions for things of its own.
static int calls;
int error;
double warn(double a, double b) { return a + b + ++calls; }
int useOwnNames(void) { return error = (int)warn(1.5, 2.5); }
#else
#include "Inputs/race.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <string.h>

int useOwnNames(void);

static pthread_mutex_t mutex;
static pthread_rwlock_t rwlock =
    PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void *dieHolding(void *posted) {
  EXPECT(!pthread_mutex_lock(&mutex));
  sem_post(posted);
  usleep(5000);
  return 0;
}

static void robust(void) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex, &attributes);
  sem_t posted;
  sem_init(&posted, 0, 0);
  for (int recovers = 1; recovers >= 0; --recovers) {
    pthread_t thread;
    pthread_create(&thread, 0, dieHolding, &posted);
    sem_wait(&posted);
    EXPECT(pthread_mutex_unlock(&mutex) == EPERM);
    EXPECT(pthread_mutex_lock(&mutex) == EOWNERDEAD);
    EXPECT(!recovers || !pthread_mutex_consistent(&mutex));
    EXPECT(!pthread_mutex_unlock(&mutex) && !pthread_join(thread, 0));
  }
  EXPECT(pthread_mutex_lock(&mutex) == ENOTRECOVERABLE);
}

static void *writeOnce(void *unused) {
  EXPECT(!pthread_rwlock_wrlock(&rwlock));
  EXPECT(pthread_rwlock_rdlock(&rwlock) == EDEADLK);
  pthread_rwlock_unlock(&rwlock);
  return 0;
}

static void preferWriters(void) {
  pthread_t thread;
  pthread_rwlock_rdlock(&rwlock);
  struct timespec soon = inMicroseconds(CLOCK_MONOTONIC, 1000);
  EXPECT(pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, &soon) ==
         ETIMEDOUT);
  pthread_create(&thread, 0, writeOnce, 0);
  while (!pthread_rwlock_tryrdlock(&rwlock)) {
    pthread_rwlock_unlock(&rwlock);
    usleep(100);
  }
  pthread_rwlock_unlock(&rwlock);
  pthread_join(thread, 0);
}

static void deadlines(void) {
  pthread_cond_t condition;
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&condition, &attributes);
  pthread_mutex_init(&mutex, 0);
  pthread_mutex_lock(&mutex);
  struct timespec soon = inMicroseconds(CLOCK_MONOTONIC, 5000);
  EXPECT(pthread_cond_timedwait(&condition, &mutex, &soon) == ETIMEDOUT);
  struct timespec now = inMicroseconds(CLOCK_MONOTONIC, 0);
  EXPECT(now.tv_sec > soon.tv_sec || now.tv_nsec >= soon.tv_nsec);

  struct timespec bad = {0, 1000000000}, past = {-1, 0};
  EXPECT(pthread_cond_timedwait(&condition, &mutex, &bad) == EINVAL);
  EXPECT(pthread_mutex_timedlock(&mutex, &bad) == EINVAL);
  EXPECT(pthread_mutex_timedlock(&mutex, &past) == ETIMEDOUT);
  EXPECT(pthread_mutex_destroy(&mutex) == EBUSY);
  EXPECT(!pthread_mutex_unlock(&mutex) && !pthread_cond_destroy(&condition));
  EXPECT(pthread_join(pthread_self(), 0) == EDEADLK);
}

/// A stock program's critical sections are ordered even under different locks.
static void underOwnLocks(long who) {
  pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  for (int i = 0; i < 500; ++i, dawdle()) {
    pthread_mutex_lock(&own);
    note(who);
    pthread_mutex_unlock(&own);
  }
}

/// That must not stop a thread which another, with a lock held, is waiting for.
static void blockingUnderLock(long who) {
  static int ends[2];
  pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  char byte = 0;
  EXPECT(who != 0 || !pipe(ends));
  pthread_barrier_wait(&startingLine);
  if (who > 1)
    return;
  usleep(who * 10000);
  pthread_mutex_lock(&own);
  EXPECT((who ? write(ends[1], &byte, 1) : read(ends[0], &byte, 1)) == 1);
  pthread_mutex_unlock(&own);
}

int main(void) {
  EXPECT(useOwnNames() == 5);
  // Looking a function up must not free this message.
  EXPECT(!dlopen("no such library", RTLD_NOW));
  const char *message = dlerror();
  robust();
  preferWriters();
  deadlines();
  RACE(underOwnLocks);
  RACE(blockingUnderLock);
  EXPECT(useOwnNames() == 6 && strstr(message, "no such library"));
  puts("passed");
}
#endif
