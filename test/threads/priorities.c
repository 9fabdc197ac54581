// Mutexes inherit priorities and have ceilings, as glibc's own do in the first
// run. Priorities themselves are checked only where the user may raise them.
//
// LOCKSTEP: own
// RUN: clang -D_GNU_SOURCE %s -o %t && %t
// RUN: env WAYS='stock32 asan' %every-way %s %t

#include "Inputs/race.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

static pthread_mutex_t own, *mutex;

static void initialise(int protocol, int type, int isShared) {
  pthread_mutexattr_t how;
  pthread_mutexattr_init(&how);
  pthread_mutexattr_setprotocol(&how, protocol);
  pthread_mutexattr_setprioceiling(&how, 5);
  pthread_mutexattr_settype(&how, type);
  pthread_mutexattr_setpshared(&how, isShared);
  EXPECT(!pthread_mutex_init(mutex, &how));
}

static int setPriority(int priority) {
  return pthread_setschedparam(pthread_self(),
                               priority ? SCHED_FIFO : SCHED_OTHER,
                               &(struct sched_param){priority});
}

/// The real-time priority that the kernel gives the first thread just now.
static int priority(void) {
  char text[1024] = {0};
  int fd = open("/proc/self/stat", O_RDONLY);
  EXPECT(read(fd, text, sizeof text - 1) > 0 && !close(fd));
  const char *field = strrchr(text, ')');
  for (int i = 0; i < 16; ++i)
    field = strchr(field + 1, ' ');
  return -1 - (int)strtol(field, 0, 10);
}

static void count(long who) {
  for (int i = 0; i < (mutex == &own ? 200 : 10); ++i, dawdle()) {
    if (i % 2 || pthread_mutex_trylock(mutex))
      EXPECT(!pthread_mutex_lock(mutex));
    note(who);
    dawdle();
    EXPECT(!pthread_mutex_unlock(mutex));
  }
}

static void *lockUrgently(void *unused) {
  EXPECT(!setPriority(7));
  EXPECT(!pthread_mutex_lock(mutex) && !pthread_mutex_unlock(mutex));
  return 0;
}

static void inheritance(int isShared, int mayRaise) {
  initialise(PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_NORMAL, isShared);
  int ceiling;
  EXPECT(pthread_mutex_getprioceiling(mutex, &ceiling) == EINVAL);
  EXPECT(pthread_mutex_unlock(mutex) == EPERM);
  EXPECT(RACE(count) == Racers * (mutex == &own ? 200 : 10));

  EXPECT(!pthread_mutex_lock(mutex) && pthread_mutex_destroy(mutex) == EBUSY);
  struct timespec soon = inMicroseconds(CLOCK_MONOTONIC, 1000);
  EXPECT(pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &soon) == ETIMEDOUT);
  pthread_t thread;
  EXPECT(!mayRaise || !pthread_create(&thread, 0, lockUrgently, 0));
  while (mayRaise && priority() != 7)
    usleep(1000);
  EXPECT(!pthread_mutex_unlock(mutex));
  EXPECT(!mayRaise || (!pthread_join(thread, 0) && priority() < 0));
  EXPECT(!pthread_mutex_destroy(mutex));
}

static void ceilings(int isShared, int mayRaise) {
  initialise(PTHREAD_PRIO_PROTECT, PTHREAD_MUTEX_RECURSIVE, isShared);
  int ceiling = 0;
  EXPECT(!pthread_mutex_getprioceiling(mutex, &ceiling) && ceiling == 5);
  EXPECT(pthread_mutex_setprioceiling(mutex, 1000, &ceiling) == EINVAL);
  EXPECT(!pthread_mutex_setprioceiling(mutex, 4, &ceiling) && ceiling == 5);
  EXPECT(!pthread_mutex_getprioceiling(mutex, &ceiling) && ceiling == 4);
  if (!mayRaise)
    return;
  EXPECT(!setPriority(6) && pthread_mutex_lock(mutex) == EINVAL);
  EXPECT(!setPriority(2) && !pthread_mutex_lock(mutex) && priority() == 4);
  EXPECT(!pthread_mutex_trylock(mutex) && !pthread_mutex_unlock(mutex));
  EXPECT(!pthread_mutex_setprioceiling(mutex, 3, &ceiling) && priority() == 3);
  EXPECT(!pthread_mutex_unlock(mutex) && priority() == 2 && !setPriority(0));
}

int main(void) {
  int mayRaise = !setPriority(7) && !setPriority(0);
  int fd = memfd_create("mutex", 0);
  EXPECT(!ftruncate(fd, sizeof own));
  for (int way = 0; way < 3; ++way) {
    mutex = way ? mmap(0, sizeof own, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                : &own;
    inheritance(way == 2, mayRaise);
    ceilings(way == 2, mayRaise);
  }
  puts("passed");
}
