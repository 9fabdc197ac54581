// Threads contend for each kind of lock, the heap and a stream, under signals.
// RUN: %flavours %s %t -pthread && %on-each %t
#include "Inputs/expect.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

enum { Threads = 4, Rounds = 2000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_barrier_t barrier;
static long counted, written, turn, onceCalls;
static FILE *stream;

static void countOnce(void) { ++onceCalls; }
static void onTimer(int number) { useStack(2); }

static void *contend(void *argument) {
  long self = (long)argument;
  pthread_barrier_wait(&barrier);
  pthread_once(&once, countOnce);
  for (int i = 0; i < Rounds; ++i) {
    char *block = memset(opaque(malloc(i + 1)), (int)self, i + 1);
    pthread_mutex_lock(&mutex);
    ++counted;
    pthread_mutex_unlock(&mutex);
    pthread_rwlock_wrlock(&rwlock);
    ++written;
    pthread_rwlock_unlock(&rwlock);
    fprintf(stream, "%ld %s %ld\n", self, "and", self);
    EXPECT(block[0] == self && block[i] == self);
    free(block);
  }
  pthread_mutex_lock(&mutex);
  while (turn != self)
    pthread_cond_wait(&changed, &mutex);
  ++turn;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&mutex);
  return NULL;
}

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

static void useLocksInChild(void) {
  EXPECT(pthread_mutex_trylock(&mutex) == 0);
  free(opaque(malloc(100)));
}

static void testTimeout(void) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  lock();
  EXPECT(pthread_cond_timedwait(&changed, &mutex, &deadline) == ETIMEDOUT);
  unlock();
}

static void testRecursive(void) {
  pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  EXPECT(pthread_mutex_lock(&recursive) == 0);
  EXPECT(pthread_mutex_trylock(&recursive) == 0);
  EXPECT(pthread_mutex_unlock(&recursive) == 0);
  EXPECT(pthread_mutex_unlock(&recursive) == 0);
  EXPECT(pthread_mutex_unlock(&recursive) == EPERM);
}

int main(void) {
  stream = tmpfile();
  pthread_barrier_init(&barrier, NULL, Threads);
  pthread_atfork(lock, unlock, unlock);
  signal(SIGALRM, onTimer);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);

  pthread_t threads[Threads];
  for (long i = 0; i < Threads; ++i)
    EXPECT(pthread_create(&threads[i], NULL, contend, (void *)i) == 0);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  EXPECT(statusOfRunning(useLocksInChild) == 0);
  for (int i = 0; i < Threads; ++i)
    EXPECT(pthread_join(threads[i], NULL) == 0);
  EXPECT(counted == Threads * Rounds && written == counted);
  EXPECT(turn == Threads && onceCalls == 1);

  EXPECT(fseek(stream, 0, SEEK_SET) == 0);
  char line[20];
  for (; fgets(line, sizeof line, stream); --written)
    EXPECT(strlen(line) == 8 && line[0] == line[6]);
  EXPECT(written == 0);
  testTimeout();
  testRecursive();
}
