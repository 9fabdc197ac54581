// Process-shared locks on diet libc and on a statically linked glibc either work
// beside a native program on glibc, or are refused by name.
//
// LOCKSTEP: own
// RUN: clang -D_GNU_SOURCE %s -o %t.native
// RUN: clang -D_GNU_SOURCE -m32 %s -o %t.native32
// RUN: clang -D_GNU_SOURCE -static %s -o %t.static
// RUN: clang -D_GNU_SOURCE -static -m32 %s -o %t.static32
// RUN: mvx-cc -D_GNU_SOURCE --diversify=stack %s -o %t.diet
// RUN: mvx-cc -D_GNU_SOURCE --diversify=stack -m32 %s -o %t.diet32
// RUN: mvx-clang -D_GNU_SOURCE --libc=diet %s -o %t.alone
// RUN: mvx-clang -D_GNU_SOURCE --libc=diet -m32 %s -o %t.alone32
// RUN: %S/Inputs/other-libraries %t ''
// RUN: %S/Inputs/other-libraries %t 32

#include "Inputs/race.h"

#include <fcntl.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>

enum { Normal, Recursive, Checked, Robust, Inheriting, Types };
enum { Laps = 20 };

/// Each object has room for any library's.
#define ROOMY _Alignas(64)
static struct {
  struct {
    ROOMY pthread_mutex_t mutex;
  } of[Types];
  ROOMY pthread_cond_t condition;
  ROOMY pthread_rwlock_t rwlock;
  ROOMY pthread_barrier_t barrier;
  ROOMY sem_t turns[2];
  ROOMY pthread_spinlock_t spin;
  int count, turn;
} *shared;

static void initialise(void) {
  static const int types[Types] = {[Recursive] = PTHREAD_MUTEX_RECURSIVE,
                                   [Checked] = PTHREAD_MUTEX_ERRORCHECK};
  memset(shared, 0, sizeof *shared);
  for (int i = 0; i < Types; ++i) {
    pthread_mutexattr_t how;
    pthread_mutexattr_init(&how);
    pthread_mutexattr_setpshared(&how, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_settype(&how, types[i]);
    pthread_mutexattr_setrobust(&how, i == Robust);
    if (i == Inheriting)
      pthread_mutexattr_setprotocol(&how, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&shared->of[i].mutex, &how);
  }
  pthread_condattr_t forCondition;
  pthread_condattr_init(&forCondition);
  pthread_condattr_setpshared(&forCondition, PTHREAD_PROCESS_SHARED);
  EXPECT(!pthread_cond_init(&shared->condition, &forCondition));
  pthread_rwlockattr_t forRwlock;
  pthread_rwlockattr_init(&forRwlock);
  pthread_rwlockattr_setpshared(&forRwlock, PTHREAD_PROCESS_SHARED);
  EXPECT(!pthread_rwlock_init(&shared->rwlock, &forRwlock));
  pthread_barrierattr_t forBarrier;
  pthread_barrierattr_init(&forBarrier);
  pthread_barrierattr_setpshared(&forBarrier, PTHREAD_PROCESS_SHARED);
  EXPECT(!pthread_barrier_init(&shared->barrier, &forBarrier, 2));
  EXPECT(!pthread_spin_init(&shared->spin, PTHREAD_PROCESS_SHARED));
  EXPECT(!sem_init(&shared->turns[0], 1, 1));
  EXPECT(!sem_init(&shared->turns[1], 1, 0));
}

/// The sides take turns, while side 0 holds the spin lock.
static void playSimple(int side, const char *name) {
  sem_t *named = sem_open(name, O_CREAT, 0600, 0);
  EXPECT(named != SEM_FAILED);
  for (int lap = 0; lap < Laps; ++lap) {
    EXPECT(!sem_wait(&shared->turns[side]));
    EXPECT(shared->count++ == 2 * lap + side);
    if (side || lap)
      EXPECT(pthread_spin_trylock(&shared->spin) == EBUSY);
    else
      EXPECT(!pthread_spin_lock(&shared->spin));
    int value = -1;
    EXPECT(!sem_getvalue(&shared->turns[side], &value) && value == 0);
    EXPECT(sem_trywait(&shared->turns[side]) == -1 && errno == EAGAIN);
    usleep(500);
    EXPECT(!sem_post(&shared->turns[!side]));
  }
  if (side) {
    EXPECT(!sem_post(named) && !pthread_spin_lock(&shared->spin));
    EXPECT(!pthread_spin_unlock(&shared->spin));
  } else {
    EXPECT(!sem_wait(named) && !sem_unlink(name));
    EXPECT(!pthread_spin_unlock(&shared->spin));
  }
}

static void playOthers(int side) {
  for (int i = Normal; i <= Checked; ++i) {
    pthread_mutex_t *mutex = &shared->of[i].mutex;
    EXPECT(!pthread_mutex_lock(mutex));
    EXPECT(i != Checked || pthread_mutex_lock(mutex) == EDEADLK);
    EXPECT(i != Recursive ||
           (!pthread_mutex_lock(mutex) && !pthread_mutex_unlock(mutex)));
    while (shared->turn % 2 != side)
      EXPECT(!pthread_cond_wait(&shared->condition, mutex));
    ++shared->turn;
    EXPECT(!pthread_cond_broadcast(&shared->condition));
    EXPECT(!pthread_mutex_unlock(mutex));
    pthread_barrier_wait(&shared->barrier);
    EXPECT(i == Normal || pthread_mutex_unlock(mutex) == EPERM);
  }
  EXPECT(side || !pthread_rwlock_wrlock(&shared->rwlock));
  pthread_barrier_wait(&shared->barrier);
  EXPECT(!side || pthread_rwlock_tryrdlock(&shared->rwlock) == EBUSY);
  pthread_barrier_wait(&shared->barrier);
  EXPECT(!side || !pthread_rwlock_rdlock(&shared->rwlock));
  EXPECT(!pthread_rwlock_unlock(&shared->rwlock));
}

static int use(const char *what) {
  struct timespec soon = inMicroseconds(CLOCK_REALTIME, 1000);
  if (!strcmp(what, "condition"))
    return pthread_cond_signal(&shared->condition);
  if (!strcmp(what, "rwlock"))
    return pthread_rwlock_timedwrlock(&shared->rwlock, &soon);
  if (!strcmp(what, "reader"))
    return pthread_rwlock_timedrdlock(&shared->rwlock, &soon);
  if (!strcmp(what, "barrier"))
    return pthread_barrier_wait(&shared->barrier);
  int type = !strcmp(what, "robust")       ? Robust
             : !strcmp(what, "inheriting") ? Inheriting
                                           : Normal;
  return pthread_mutex_timedlock(&shared->of[type].mutex, &soon);
}

/// FILE init | FILE use OBJECT | FILE simple SIDE NAME | FILE others SIDE
int main(int argc, char **argv) {
  int fd = open(argv[1], O_RDWR | O_CREAT, 0600);
  EXPECT(!ftruncate(fd, sizeof *shared));
  shared = mmap(0, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  EXPECT(shared != MAP_FAILED);
  if (!strcmp(argv[2], "init"))
    initialise();
  else if (!strcmp(argv[2], "use"))
    return use(argv[3]);
  else if (!strcmp(argv[2], "simple"))
    playSimple(*argv[3] == '1', argv[4]);
  else
    playOthers(*argv[3] == '1');
}
