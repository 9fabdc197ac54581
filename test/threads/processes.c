// Locks in a shared mapping, between threads of two processes.
//
// LOCKSTEP: own
// RUN: env WAYS='stock stock32 stack' %every-way %s %t

#include "Inputs/race.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { Laps = 10 };

static struct {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  sem_t semaphore;
  int turn, locked, counted;
} *shared;

static void count(long who) {
  for (int i = 0; i < Laps; ++i, dawdle()) {
    pthread_mutex_lock(&shared->mutex);
    note(who + shared->locked++);
    pthread_mutex_unlock(&shared->mutex);
    sem_wait(&shared->semaphore);
    ++shared->counted;
    sem_post(&shared->semaphore);
  }
}

int main(void) {
  shared = mmap(0, sizeof *shared, PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_mutexattr_t forMutex;
  pthread_mutexattr_init(&forMutex);
  pthread_mutexattr_setpshared(&forMutex, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(&shared->mutex, &forMutex);
  pthread_condattr_t forCondition;
  pthread_condattr_init(&forCondition);
  pthread_condattr_setpshared(&forCondition, PTHREAD_PROCESS_SHARED);
  pthread_cond_init(&shared->changed, &forCondition);
  sem_init(&shared->semaphore, 1, 1);
  char name[32];
  snprintf(name, sizeof name, "/mvx-test-%d", getpid());
  sem_t *named = sem_open(name, O_CREAT | O_EXCL, 0600, 0);
  EXPECT(named != SEM_FAILED && !sem_unlink(name));

  int isChild = fork() == 0;
  for (int i = 0; i < Laps; ++i) {
    pthread_mutex_lock(&shared->mutex);
    while (shared->turn % 2 != isChild)
      pthread_cond_wait(&shared->changed, &shared->mutex);
    ++shared->turn;
    pthread_cond_signal(&shared->changed);
    pthread_mutex_unlock(&shared->mutex);
  }
  RACE(count);
  if (isChild)
    return sem_post(named);
  int status;
  EXPECT(!sem_wait(named) && wait(&status) > 0 && status == 0);
  EXPECT(shared->locked == 2 * Racers * Laps);
  EXPECT(shared->counted == shared->locked && shared->turn == 2 * Laps);
  puts("passed");
}
