// Process-shared objects work between a monitored program and a native one.
//
// The native build makes the mappings, and runs its arguments as the other
// side. Both then play each scene, once in each role for each kind of mapping.
//
// LOCKSTEP: own
// RUN: env PEER=1 WAYS='stock32 asan' %every-way %s %t

#include "Inputs/race.h"

#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>

enum { Laps = 4, PageSize = 4096, Size = 2 * PageSize };
enum { File, MemoryFile, NamedMemory, Segment, Kinds };
/// The descriptors that the monitored side inherits, after one for each kind.
enum { FirstFd = 20, FromPeer = FirstFd + Kinds, ToPeer };

enum { Normal, Recursive, Checked, Adaptive, Inheriting, Robust, Both, Types };

static struct Shared {
  /// The first mutex lies in two pages.
  char gap[PageSize - 8];
  pthread_mutex_t mutexes[Types];
  pthread_cond_t conditions[2];
  pthread_rwlock_t rwlock;
  pthread_barrier_t barrier;
  pthread_spinlock_t spin;
  sem_t semaphore;
  int turn, serial, counts[Types + 3];
} *shared;

static const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC};
static int input = FromPeer, output = ToPeer;

static void tell(void) { EXPECT(write(output, "", 1) == 1); }

static void hear(void) {
  char byte;
  EXPECT(read(input, &byte, 1) == 1);
}

static void meet(void) {
  tell();
  hear();
}

static void initialise(void) {
  static const int types[Types] = {[Recursive] = PTHREAD_MUTEX_RECURSIVE,
                                   [Checked] = PTHREAD_MUTEX_ERRORCHECK,
                                   [Adaptive] = PTHREAD_MUTEX_ADAPTIVE_NP};
  for (int i = 0; i < Types; ++i) {
    pthread_mutexattr_t how;
    pthread_mutexattr_init(&how);
    pthread_mutexattr_setpshared(&how, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_settype(&how, types[i]);
    pthread_mutexattr_setrobust(&how, i >= Robust);
    if (i == Inheriting || i == Both)
      pthread_mutexattr_setprotocol(&how, PTHREAD_PRIO_INHERIT);
    EXPECT(!pthread_mutex_init(&shared->mutexes[i], &how));
  }
  for (int i = 0; i < 2; ++i) {
    pthread_condattr_t how;
    pthread_condattr_init(&how);
    pthread_condattr_setpshared(&how, PTHREAD_PROCESS_SHARED);
    pthread_condattr_setclock(&how, clocks[i]);
    EXPECT(!pthread_cond_init(&shared->conditions[i], &how));
  }
  pthread_rwlockattr_t forRwlock;
  pthread_rwlockattr_init(&forRwlock);
  pthread_rwlockattr_setpshared(&forRwlock, PTHREAD_PROCESS_SHARED);
  EXPECT(!pthread_rwlock_init(&shared->rwlock, &forRwlock));
  pthread_barrierattr_t forBarrier;
  pthread_barrierattr_init(&forBarrier);
  pthread_barrierattr_setpshared(&forBarrier, PTHREAD_PROCESS_SHARED);
  EXPECT(!pthread_barrier_init(&shared->barrier, &forBarrier, 2));
  EXPECT(!pthread_spin_init(&shared->spin, PTHREAD_PROCESS_SHARED));
  EXPECT(!sem_init(&shared->semaphore, 1, 0));
}

/// The holder's store comes late, and the waiter must see it.
static void storeLate(int value) {
  meet();
  usleep(2000);
  shared->turn = value;
}

static void mutexes(int holds) {
  for (int i = 0; i < Types; ++i, meet()) {
    pthread_mutex_t *mutex = &shared->mutexes[i];
    if (holds) {
      EXPECT(!pthread_mutex_lock(mutex));
      EXPECT(i != Checked || pthread_mutex_lock(mutex) == EDEADLK);
      EXPECT(i != Recursive ||
             (!pthread_mutex_lock(mutex) && !pthread_mutex_unlock(mutex)));
      meet();
      storeLate(100 + i);
    } else {
      meet();
      EXPECT(pthread_mutex_trylock(mutex) == EBUSY);
      struct timespec soon = inMicroseconds(clocks[i % 2], 500);
      EXPECT(pthread_mutex_clocklock(mutex, clocks[i % 2], &soon) == ETIMEDOUT);
      EXPECT(i == Normal || i == Adaptive ||
             pthread_mutex_unlock(mutex) == EPERM);
      meet();
      EXPECT(!pthread_mutex_lock(mutex) && shared->turn == 100 + i);
    }
    EXPECT(!pthread_mutex_unlock(mutex));
  }
}

static void rwlocks(int holds) {
  pthread_rwlock_t *lock = &shared->rwlock;
  for (int writes = 0; writes < 2; ++writes, meet()) {
    if (holds) {
      EXPECT(!(writes ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(lock));
      meet();
      storeLate(writes);
    } else {
      meet();
      EXPECT(pthread_rwlock_trywrlock(lock) == EBUSY);
      EXPECT(pthread_rwlock_tryrdlock(lock) == (writes ? EBUSY : 0));
      EXPECT(writes || !pthread_rwlock_unlock(lock));
      struct timespec soon = inMicroseconds(CLOCK_REALTIME, 500);
      EXPECT(pthread_rwlock_timedwrlock(lock, &soon) == ETIMEDOUT);
      EXPECT(!writes || pthread_rwlock_timedrdlock(lock, &soon) == ETIMEDOUT);
      meet();
      EXPECT(!(writes ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(lock));
      EXPECT(shared->turn == writes);
    }
    EXPECT(!pthread_rwlock_unlock(lock));
  }
}

static void conditions(int side) {
  for (int i = 0; i < 2; ++i, meet()) {
    pthread_cond_t *condition = &shared->conditions[i];
    pthread_mutex_t *mutex = &shared->mutexes[i ? Both : Normal];
    struct timespec late = inMicroseconds(clocks[i], 0);
    late.tv_sec += 100;
    EXPECT(!pthread_mutex_lock(mutex));
    for (int lap = 0; lap < Laps; ++lap) {
      while (shared->turn % 2 != side)
        EXPECT(!(lap % 2 ? pthread_cond_timedwait(condition, mutex, &late)
                         : pthread_cond_wait(condition, mutex)));
      ++shared->turn;
      EXPECT(!(i ? pthread_cond_signal : pthread_cond_broadcast)(condition));
    }
    EXPECT(!pthread_mutex_unlock(mutex));
    meet();
    struct timespec soon = inMicroseconds(clocks[i], 500);
    EXPECT(!pthread_mutex_lock(mutex));
    EXPECT(pthread_cond_timedwait(condition, mutex, &soon) == ETIMEDOUT);
    EXPECT(!pthread_mutex_unlock(mutex));
  }
}

static void barriers(int side) {
  for (int lap = 1; lap <= Laps; ++lap) {
    // NOLINTNEXTLINE(bugprone-posix-return): this result is negative.
    if (pthread_barrier_wait(&shared->barrier) == PTHREAD_BARRIER_SERIAL_THREAD)
      ++shared->serial;
    pthread_barrier_wait(&shared->barrier);
    EXPECT(shared->serial == lap);
  }
  meet();
  if (side)
    shared->serial = 0;
}

static sem_t handled;

static void noteSignal(int number) { sem_post(&handled); }

static void catchTimer(int flags) {
  struct sigaction action = {.sa_handler = noteSignal, .sa_flags = flags};
  sigaction(SIGALRM, &action, 0);
}

static void semaphores(int posts) {
  sem_t *semaphore = &shared->semaphore;
  if (posts) {
    storeLate(7);
    EXPECT(!sem_post(semaphore) && !sem_post(semaphore));
    meet();
    return;
  }
  struct timespec soon = inMicroseconds(CLOCK_REALTIME, 500);
  EXPECT(sem_trywait(semaphore) == -1 && errno == EAGAIN);
  EXPECT(sem_timedwait(semaphore, &soon) == -1 && errno == ETIMEDOUT);
  catchTimer(0);
  ualarm(2000, 20000);
  EXPECT(sem_wait(semaphore) == -1 && errno == EINTR);
  ualarm(0, 0);
  meet();
  EXPECT(!sem_wait(semaphore) && shared->turn == 7);
  meet();
  int value = 0;
  EXPECT(!sem_getvalue(semaphore, &value) && value == 1);
  EXPECT(!sem_trywait(semaphore));
}

/// This uses another shared object, while the thread waits for one.
static void postToPeer(int number) { sem_post(&shared->semaphore); }

/// The holder lets go only once the waiter's handler has run.
static void handlers(int holds) {
  for (int i = Normal; i < Types; i += Inheriting, meet()) {
    pthread_mutex_t *mutex = &shared->mutexes[i];
    EXPECT(!holds || !pthread_mutex_lock(mutex));
    meet();
    if (holds) {
      EXPECT(!sem_wait(&shared->semaphore));
    } else {
      signal(SIGALRM, postToPeer);
      ualarm(3000, 0);
      EXPECT(!pthread_mutex_lock(mutex));
    }
    EXPECT(!pthread_mutex_unlock(mutex));
  }
}

static void unlock(void *mutex) { EXPECT(!pthread_mutex_unlock(mutex)); }

static void *waitForEver(void *mutex) {
  if (!mutex) {
    sem_post(&handled);
    sem_wait(&shared->semaphore);
    return 0;
  }
  pthread_mutex_lock(mutex);
  pthread_cleanup_push(unlock, mutex);
  sem_post(&handled);
  while (shared->turn != -1)
    pthread_cond_wait(&shared->conditions[0], mutex);
  pthread_cleanup_pop(1);
  return 0;
}

/// A shared condition variable can have a private mutex.
static void cancellation(int acts) {
  static pthread_mutex_t own = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  pthread_mutex_t *with[] = {0, &shared->mutexes[Checked], &own, &own};
  for (int i = 0; acts && i < 4; ++i) {
    pthread_t thread;
    void *result;
    sem_init(&handled, 0, 0);
    EXPECT(!pthread_create(&thread, 0, waitForEver, with[i]));
    sem_wait(&handled);
    if (i < 3) {
      usleep(3000);
      pthread_cancel(thread);
    } else {
      pthread_mutex_lock(&own);
      shared->turn = -1;
      pthread_cond_signal(&shared->conditions[0]);
      pthread_mutex_unlock(&own);
    }
    EXPECT(!pthread_join(thread, &result));
    EXPECT(result == (i < 3 ? PTHREAD_CANCELED : 0));
    shared->turn = 0;
  }
}

enum { ByExit, ByThreadExit, ByExec, ByKill, Deaths };

static void *holdBoth(void *unused) {
  EXPECT(!pthread_mutex_lock(&shared->mutexes[Robust]));
  EXPECT(!pthread_mutex_lock(&shared->mutexes[Both]));
  meet();
  usleep(2000);
  return 0;
}

static void die(int how) {
  if (how == ByThreadExit) {
    pthread_t thread;
    EXPECT(!pthread_create(&thread, 0, holdBoth, 0));
    pthread_join(thread, 0);
    return;
  }
  if (!fork()) {
    holdBoth(0);
    if (how == ByExec)
      execl("/proc/self/exe", "", (char *)0);
    if (how == ByKill)
      raise(SIGKILL);
    _exit(0);
  }
  int status;
  EXPECT(wait(&status) > 0 && status == (how == ByKill ? SIGKILL : 0));
}

static void deaths(int dies) {
  for (int how = 0; how < Deaths; ++how, meet()) {
    if (dies) {
      die(how);
      continue;
    }
    meet();
    for (int i = 0; i < 2; ++i) {
      pthread_mutex_t *mutex = &shared->mutexes[(how + i) % 2 ? Robust : Both];
      EXPECT(pthread_mutex_lock(mutex) == EOWNERDEAD);
      EXPECT(!pthread_mutex_consistent(mutex) && !pthread_mutex_unlock(mutex));
    }
  }
}

static void increment(int *count) {
  int seen = *count;
  dawdle();
  *count = seen + 1;
}

static void count(long who) {
  for (int i = 0; i < Types; ++i) {
    EXPECT(!pthread_mutex_lock(&shared->mutexes[i]));
    increment(&shared->counts[i]);
    if (i == Normal)
      note(who + shared->counts[i]);
    EXPECT(!pthread_mutex_unlock(&shared->mutexes[i]));
  }
  pthread_rwlock_wrlock(&shared->rwlock);
  increment(&shared->counts[Types]);
  pthread_rwlock_unlock(&shared->rwlock);
  pthread_spin_lock(&shared->spin);
  increment(&shared->counts[Types + 1]);
  pthread_spin_unlock(&shared->spin);
  sem_wait(&shared->semaphore);
  increment(&shared->counts[Types + 2]);
  sem_post(&shared->semaphore);
}

static void threads(int side) {
  EXPECT(!side || !sem_post(&shared->semaphore));
  RACE(count);
  meet();
  for (int i = 0; i < Types + 3; ++i)
    EXPECT(shared->counts[i] == 2 * Racers);
}

static void *attach(int kind) {
  int id, fd = FirstFd + kind;
  if (kind != Segment)
    return mmap(0, Size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  EXPECT(pread(fd, &id, sizeof id, 0) == sizeof id);
  void *start = shmat(id, 0, 0);
  shmctl(id, IPC_RMID, 0);
  return start;
}

static void play(int isNative) {
  static void (*const scenes[])(int) = {mutexes,      rwlocks,    conditions,
                                        barriers,     semaphores, handlers,
                                        cancellation, deaths,     threads};
  for (int kind = 0; kind < Kinds; ++kind) {
    shared = attach(kind);
    EXPECT(shared != MAP_FAILED);
    if (kind / 2 == isNative)
      initialise();
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; ++i) {
      meet();
      scenes[i](kind % 2 == isNative);
    }
    meet();
    if (kind % 2 == isNative)
      EXPECT(!pthread_cond_destroy(&shared->conditions[0]) &&
             !pthread_barrier_destroy(&shared->barrier) &&
             !pthread_mutex_destroy(&shared->mutexes[Normal]));
  }
}

static void makeObjects(void) {
  char name[32];
  snprintf(name, sizeof name, "/mvx-test-%d", getpid());
  int fds[Kinds] = {fileno(tmpfile()), memfd_create("locks", 0),
                    shm_open(name, O_CREAT | O_EXCL | O_RDWR, 0600),
                    memfd_create("segment", 0)};
  shm_unlink(name);
  for (int kind = 0; kind < Kinds; ++kind)
    EXPECT(!ftruncate(fds[kind], Size) && dup2(fds[kind], FirstFd + kind) > 0);
  int id = shmget(IPC_PRIVATE, Size, 0600);
  EXPECT(write(fds[Segment], &id, sizeof id) == sizeof id);
  // The segment goes when its last user does, however the test ends.
  attach(Segment);
}

int main(int argc, char **argv) {
  if (!*argv[0])
    return 0;
  if (argc == 1) {
    play(0);
    puts("passed");
    return 0;
  }
  makeObjects();
  int there[2], back[2], status;
  EXPECT(!pipe2(there, O_CLOEXEC) && !pipe2(back, O_CLOEXEC));
  if (!fork()) {
    dup2(there[0], FromPeer);
    dup2(back[1], ToPeer);
    execvp(argv[1], argv + 1);
    _exit(1);
  }
  close(back[1]);
  input = back[0];
  output = there[1];
  EXPECT(freopen("/dev/null", "w", stdout));
  play(1);
  EXPECT(wait(&status) > 0 && status == 0);
}
