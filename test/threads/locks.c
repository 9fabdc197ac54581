// Every kind of lock is taken in the same order in all variants, and attempts and
// timeouts end alike.
//
// LOCKSTEP: own
// RUN: %every-way %s %t

#include "Inputs/race.h"

#include <semaphore.h>
#include <threads.h>

enum { Laps = 500, Total = Racers * Laps };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t nested = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin;
static pthread_barrier_t barrier;
static sem_t semaphore;
static mtx_t c11Mutex;
static cnd_t c11Changed;

static void noteLocked(long what) {
  pthread_mutex_lock(&mutex);
  note(what);
  dawdle();
  pthread_mutex_unlock(&mutex);
}

static void plain(long who) {
  for (int i = 0; i < Laps; ++i, dawdle())
    noteLocked(who);
}

static void recursive(long who) {
  for (int i = 0; i < Laps; ++i, dawdle()) {
    EXPECT(!pthread_mutex_lock(&nested) && !pthread_mutex_trylock(&nested));
    note(who);
    EXPECT(!pthread_mutex_unlock(&nested) && !pthread_mutex_unlock(&nested));
    EXPECT(pthread_mutex_unlock(&nested) == EPERM);
  }
}

static void errorChecking(long who) {
  for (int i = 0; i < Laps; ++i, dawdle()) {
    EXPECT(!pthread_mutex_lock(&checked));
    EXPECT(pthread_mutex_lock(&checked) == EDEADLK);
    EXPECT(pthread_mutex_trylock(&checked) == EBUSY);
    note(who);
    EXPECT(!pthread_mutex_unlock(&checked));
  }
}

static void attempts(long who) {
  for (int i = 0; i < Laps; ++i, dawdle())
    if (!pthread_mutex_trylock(&mutex)) {
      note(who);
      dawdle();
      pthread_mutex_unlock(&mutex);
    }
}

static void timeouts(long who) {
  for (int i = 0; i < 10; ++i) {
    struct timespec soon = inMicroseconds(CLOCK_REALTIME, 600);
    int error = pthread_mutex_timedlock(&checked, &soon);
    EXPECT(!error || error == ETIMEDOUT);
    if (!error) {
      usleep(300);
      pthread_mutex_unlock(&checked);
    }
    soon = inMicroseconds(CLOCK_REALTIME, 300);
    pthread_mutex_lock(&mutex);
    note(error + pthread_cond_timedwait(&changed, &mutex, &soon));
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&mutex);
  }
}

static void queue(long who) {
  static int items;
  for (int i = 0; i < Laps / 5; ++i) {
    pthread_mutex_lock(&mutex);
    // NOLINTNEXTLINE(bugprone-infinite-loop)
    while (items == (who % 2 ? 3 : 0))
      pthread_cond_wait(&changed, &mutex);
    items += who % 2 ? 1 : -1;
    note(who * 4 + items);
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
  }
}

static void readersAndWriters(long who) {
  unsigned seen = 0;
  for (int i = 0; i < Laps; ++i, dawdle()) {
    EXPECT(!pthread_rwlock_wrlock(&rwlock));
    EXPECT(pthread_rwlock_tryrdlock(&rwlock) == EBUSY);
    note(who + seen % 7);
    pthread_rwlock_unlock(&rwlock);
    if (i % 2 ? !pthread_rwlock_tryrdlock(&rwlock)
              : !pthread_rwlock_rdlock(&rwlock)) {
      seen = digest;
      dawdle();
      EXPECT(seen == digest);
      pthread_rwlock_unlock(&rwlock);
    }
  }
}

static void spinning(long who) {
  for (int i = 0; i < Laps; ++i, dawdle()) {
    if (pthread_spin_trylock(&spin))
      pthread_spin_lock(&spin);
    note(who);
    pthread_spin_unlock(&spin);
  }
}

static void rounds(long who) {
  for (int i = 0; i < 50; ++i, dawdle())
    if (pthread_barrier_wait(&barrier))
      noteLocked(who);
}

static void counting(long who) {
  for (int i = 0; i < Laps; ++i, dawdle()) {
    int waited = sem_trywait(&semaphore), value;
    EXPECT(!waited || !sem_wait(&semaphore));
    EXPECT(!sem_getvalue(&semaphore, &value) && value == 0);
    note(who * 2 - waited);
    dawdle();
    sem_post(&semaphore);
  }
}

static __thread long me;
static void noteMe(void) { noteLocked(me); }

static void once(long who) {
  static pthread_once_t onces[Laps];
  me = who;
  for (int i = 0; i < Laps; ++i, dawdle())
    pthread_once(&onces[i], noteMe);
}

static void inTurn(long who) {
  for (int i = 0; i < 20; ++i) {
    mtx_lock(&c11Mutex);
    while (notes % 2 != who % 2)
      cnd_wait(&c11Changed, &c11Mutex);
    note(who);
    cnd_broadcast(&c11Changed);
    mtx_unlock(&c11Mutex);
  }
}

static int negate(void *number) { return -(int)(long)number; }

int main(void) {
  pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
  pthread_barrier_init(&barrier, 0, Racers);
  sem_init(&semaphore, 0, 1);
  mtx_init(&c11Mutex, mtx_timed);
  cnd_init(&c11Changed);

  EXPECT(RACE(plain) == Total);
  EXPECT(RACE(recursive) == Total);
  EXPECT(RACE(errorChecking) == Total);
  EXPECT(RACE(attempts) > 0);
  EXPECT(RACE(timeouts) == Racers * 10);
  EXPECT(RACE(queue) == Total / 5);
  EXPECT(RACE(readersAndWriters) == Total);
  EXPECT(RACE(spinning) == Total);
  EXPECT(RACE(rounds) == 50);
  EXPECT(RACE(counting) == Total);
  EXPECT(RACE(once) == Laps);
  EXPECT(RACE(inTurn) == Racers * 20);

  struct timespec soon = inMicroseconds(CLOCK_REALTIME, 1000);
  EXPECT(!sem_timedwait(&semaphore, &soon));
  EXPECT(sem_timedwait(&semaphore, &soon) && errno == ETIMEDOUT);
  thrd_t thread;
  int result;
  EXPECT(thrd_create(&thread, negate, (void *)7) == thrd_success);
  EXPECT(thrd_join(thread, &result) == thrd_success && result == -7);
  puts("passed");
}
