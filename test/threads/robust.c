// A robust mutex is taken from a dead owner and never from a live one, where
// there is no /proc too. The first run shows glibc's own answers.
//
// LOCKSTEP: own
// RUN: rm -rf %t.root && mkdir %t.root
// RUN: clang -D_GNU_SOURCE -DROOT='"%t.root"' %s -o %t && %t
// RUN: env WAYS='stock32 asan' %every-way %s %t -DROOT='"%t.root"'

#include "Inputs/race.h"

#include <semaphore.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#ifndef ROOT
#define ROOT "."
#endif

enum { Count = 3 };

static pthread_mutex_t own[Count], *mutexes;
static sem_t isHeld, mayEnd;

static void initialise(pthread_mutex_t *where, int protocol) {
  pthread_mutexattr_t how;
  pthread_mutexattr_init(&how);
  pthread_mutexattr_setrobust(&how, PTHREAD_MUTEX_ROBUST);
  pthread_mutexattr_settype(&how, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutexattr_setprotocol(&how, protocol);
  pthread_mutexattr_setpshared(&how, where != own);
  mutexes = where;
  for (int i = 0; i < Count; ++i)
    EXPECT(!pthread_mutex_init(&mutexes[i], &how));
}

/// Ends with the first and the last held.
static void *hold(void *unused) {
  for (int i = 0; i < Count; ++i)
    EXPECT(!pthread_mutex_lock(&mutexes[i]));
  EXPECT(!pthread_mutex_lock(&mutexes[0]));
  EXPECT(!pthread_mutex_unlock(&mutexes[1]));
  sem_post(&isHeld);
  sem_wait(&mayEnd);
  usleep(2000);
  return 0;
}

static void outliveThread(void) {
  pthread_t thread;
  EXPECT(!pthread_create(&thread, 0, hold, 0) && !sem_wait(&isHeld));
  struct timespec soon = inMicroseconds(CLOCK_REALTIME, 30000);
  EXPECT(pthread_mutex_trylock(&mutexes[0]) == EBUSY);
  EXPECT(pthread_mutex_timedlock(&mutexes[0], &soon) == ETIMEDOUT);
  EXPECT(pthread_mutex_unlock(&mutexes[0]) == EPERM);
  sem_post(&mayEnd);
  EXPECT(pthread_mutex_lock(&mutexes[0]) == EOWNERDEAD);
  EXPECT(!pthread_mutex_consistent(&mutexes[0]));
  EXPECT(pthread_mutex_consistent(&mutexes[0]) == EINVAL);
  EXPECT(!pthread_mutex_unlock(&mutexes[0]) && !pthread_join(thread, 0));
  for (int i = 0; i < 2; ++i)
    EXPECT(!pthread_mutex_trylock(&mutexes[i]) &&
           !pthread_mutex_unlock(&mutexes[i]));
  EXPECT(pthread_mutex_trylock(&mutexes[2]) == EOWNERDEAD);
  EXPECT(!pthread_mutex_unlock(&mutexes[2]));
  EXPECT(pthread_mutex_lock(&mutexes[2]) == ENOTRECOVERABLE);
}

/// The next owner must find all that the dead one has stored.
static void outliveProcess(void) {
  int *stored = (int *)&mutexes[Count];
  *stored = 0;
  int ends[2], answer[2];
  char byte = 0;
  EXPECT(!pipe(ends) && !pipe(answer));
  pid_t child = fork();
  if (!child) {
    EXPECT(!pthread_mutex_lock(&mutexes[0]) && write(ends[1], &byte, 1) == 1);
    EXPECT(read(answer[0], &byte, 1) == 1);
    *stored = 1;
    __builtin_trap();
  }
  EXPECT(read(ends[0], &byte, 1) == 1);
  EXPECT(pthread_mutex_trylock(&mutexes[0]) == EBUSY);
  EXPECT(write(answer[1], &byte, 1) == 1);
  EXPECT(pthread_mutex_lock(&mutexes[0]) == EOWNERDEAD && *stored == 1);
  EXPECT(wait(0) == child);
  EXPECT(!pthread_mutex_unlock(&mutexes[0]));
}

/// A child's copy of a private mutex stays locked, and is not the child's.
static void forkWhileHolding(void) {
  EXPECT(!pthread_mutex_lock(&mutexes[0]));
  if (!fork())
    _exit(pthread_mutex_trylock(&mutexes[0]) != EBUSY ||
          pthread_mutex_unlock(&mutexes[0]) != EPERM);
  int status;
  EXPECT(wait(&status) > 0 && !status && !pthread_mutex_unlock(&mutexes[0]));
}

static void tryAll(pthread_mutex_t *shared) {
  for (int how = PTHREAD_PRIO_NONE; how <= PTHREAD_PRIO_INHERIT; ++how) {
    initialise(own, how);
    outliveThread();
    forkWhileHolding();
    initialise(shared, how);
    outliveThread();
    outliveProcess();
  }
}

int main(void) {
  pthread_mutex_t *shared =
      mmap(0, sizeof own + sizeof(int), PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  sem_init(&isHeld, 0, 0);
  sem_init(&mayEnd, 0, 0);
  EXPECT(chroot(ROOT) ? errno == EPERM : !chdir("/"));
  tryAll(shared);
  puts("passed");
  // LeakSanitizer needs /proc.
  fflush(stdout);
  _exit(0);
}
