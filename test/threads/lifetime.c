// Joining, cancelling, signalling and forking among threads.
//
// LOCKSTEP: own
// RUN: %every-way %s %t

#include "Inputs/race.h"

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t ready, empty;
static int ends[2];

static void *briefly(void *result) {
  usleep(1000);
  return result;
}

static void joining(void) {
  pthread_t thread;
  int tries = 0;
  pthread_create(&thread, 0, briefly, 0);
  for (; pthread_tryjoin_np(thread, 0) == EBUSY; ++tries)
    usleep(100);
  pthread_create(&thread, 0, briefly, 0);
  for (struct timespec soon; soon = inMicroseconds(CLOCK_REALTIME, 200),
                             pthread_timedjoin_np(thread, 0, &soon);)
    ++tries;
  pthread_create(&thread, 0, briefly, 0);
  for (int i = 0; i < 20; ++i)
    pthread_kill(thread, 0);
  pthread_join(thread, 0);
  printf("joined after %d\n", tries);
}

enum Way { InRead, InCondition, InSemaphore, InTest, AmidCalls, Later, Ways };

static void finish(void *turns) {
  printf("cancelled after %ld\n", *(long *)turns);
  pthread_mutex_unlock(&mutex);
}

static void *victim(void *way) {
  static long turns;
  char byte;
  pthread_mutex_lock(&mutex);
  pthread_cleanup_push(finish, &turns);
  if ((long)way == Later) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, 0);
    sem_post(&ready);
#ifdef __dietlibc__
    usleep(10000); // There the request interrupts this, with no monitor too.
#else
    EXPECT(!usleep(10000));
#endif
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, 0);
  } else {
    sem_post(&ready);
  }
  for (turns = 0;; ++turns)
    if ((long)way == InRead)
      EXPECT(read(ends[0], &byte, 1) < 0);
    else if ((long)way == InCondition)
      pthread_cond_wait(&never, &mutex);
    else if ((long)way == InSemaphore)
      sem_wait(&empty);
    else if ((long)way == InTest)
      pthread_testcancel();
    else
      EXPECT(write(ends[1], &byte, 0) == 0);
  pthread_cleanup_pop(0);
}

static void cancelling(void) {
  for (long i = 0; i < 2 * Ways; ++i) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, 0, victim, (void *)(i / 2));
    sem_wait(&ready);
    if (i % 2)
      usleep(5000);
    EXPECT(!pthread_cancel(thread));
    EXPECT(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
  }
}

static volatile sig_atomic_t signalled;

static void onSignal(int number) {
  signalled = 1;
  sem_post(&ready);
}

/// This makes no system call, and reports how far it got.
static void *lockUntilSignalled(void *unused) {
  long turns = 0;
  for (; !signalled; ++turns) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
  }
  printf("signalled after %ld\n", turns);
  return 0;
}

static void *awaitReady(void *unused) {
  while (sem_wait(&ready))
    ;
  return 0;
}

static void signalling(void) {
  struct sigaction action = {.sa_handler = onSignal};
  sigaction(SIGUSR1, &action, 0);
  sigaction(SIGALRM, &action, 0);
  pthread_t thread;
  pthread_create(&thread, 0, lockUntilSignalled, 0);
  usleep(2000);
  pthread_kill(thread, SIGUSR1);
  awaitReady(0);
  pthread_join(thread, 0);

  // The handler runs while its thread is joining, or the other is waiting.
  pthread_create(&thread, 0, awaitReady, 0);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 10000}}, 0);
  pthread_join(thread, 0);

  // Every thread takes part in this, by a signal.
  pthread_create(&thread, 0, awaitReady, 0);
  for (int i = 0; i < 4; ++i, usleep(5000))
    EXPECT(!setgid(getgid()));
  sem_post(&ready);
  pthread_join(thread, 0);
}

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

static void busily(long who) {
  for (int i = 0; i < 300; ++i, dawdle()) {
    lock();
    note(who);
    unlock();
  }
}

static void forking(long who) {
  for (int i = 0; i < 2; ++i) {
    busily(who);
    pid_t child = who ? 1 : fork();
    if (child == 0) {
      unsigned inherited = digest;
      pthread_t thread;
      pthread_create(&thread, 0, briefly, 0);
      busily(who);
      pthread_join(thread, 0);
      _exit((int)(inherited % 100));
    }
    int status;
    if (!who)
      EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status));
  }
}

static void creating(long who) {
  for (int i = 0; i < 2; ++i, dawdle()) {
    pthread_t thread;
    pthread_create(&thread, 0, briefly, 0);
    busily(who);
    EXPECT(!(i ? pthread_join(thread, 0) : pthread_detach(thread)));
  }
}

static void sayPassed(void) { puts("passed"); }

int main(void) {
  sem_init(&ready, 0, 0);
  sem_init(&empty, 0, 0);
  EXPECT(!pipe(ends));
  joining();
  cancelling();
  signalling();
  pthread_atfork(lock, unlock, unlock);
  RACE(forking);
  RACE(creating);

  // The same thread is the last in every variant.
  atexit(sayPassed);
  for (int i = 0; i < Racers; ++i) {
    pthread_t thread;
    pthread_create(&thread, 0, briefly, 0);
    pthread_detach(thread);
  }
  pthread_exit(0);
}
