// Threads take turns, so ordinary races end alike in all variants.
//
// LOCKSTEP: own
// RUN: env WAYS='stock asan stack stack32' %every-way %s %t

#include "Inputs/race.h"

#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

enum { Laps = 100 };

static int plainFlag, plainCount, now;

static void *raisePlainFlag(void *unused) {
  getppid();
  plainFlag = 1;
  return 0;
}

/// The number of calls shows when the flag was seen.
static void pollBetweenCalls(void) {
  for (int i = 0; i < 20; ++i) {
    pthread_t thread;
    plainFlag = 0;
    EXPECT(!pthread_create(&thread, 0, raisePlainFlag, 0));
    while (!plainFlag)
      getuid();
    EXPECT(!pthread_join(thread, 0));
  }
}

/// Not every yield ends a turn, but the same ones do in each variant.
static void pollBetweenYields(void) {
  for (int i = 0; i < 20; ++i) {
    pthread_t thread;
    unsigned yields = 0;
    plainFlag = 0;
    EXPECT(!pthread_create(&thread, 0, raisePlainFlag, 0));
    for (; !plainFlag; ++yields)
      sched_yield();
    EXPECT(!pthread_join(thread, 0));
    printf("%u yields\n", yields);
  }
}

static void countBetweenCalls(long who) {
  for (int i = 0; i < Laps; ++i) {
    int seen = plainCount;
    usleep(i % 10 ? 0 : 50);
    plainCount = seen + 1;
    note(who + seen);
  }
}

/// One thread keeps the time, and the others read it under no lock.
static void shareClock(long who) {
  static pthread_mutex_t mutexes[Racers];
  for (int i = 0; i < Laps; ++i) {
    if (who == 0)
      now = (int)inMicroseconds(CLOCK_MONOTONIC, 0).tv_nsec;
    else
      getgid();
    pthread_mutex_lock(&mutexes[who]);
    note(now);
    pthread_mutex_unlock(&mutexes[who]);
  }
}

/// A child borrows its parent's thread for a while.
static void spawnBetweenCalls(long who) {
  for (int i = 0; i < 3; ++i) {
    // NOLINTNEXTLINE(bugprone-unsafe-functions,clang-analyzer-security.insecureAPI.vfork)
    pid_t child = vfork();
    if (child == 0)
      _exit(0);
    EXPECT(waitpid(child, 0, 0) == child);
    note(who);
  }
}

#ifndef UNINSTRUMENTED
static volatile unsigned volatileCount;

/// The threads compute in parallel, and updates get lost.
static void countVolatile(long who) {
  for (int i = 0; i < 3 * Laps; ++i) {
    unsigned seen = volatileCount;
    dawdle();
    volatileCount = seen + 1;
  }
}

static void *computeAndRaise(void *flag) {
  for (volatile long i = 0; i < 3000000; i = i + 1)
    ;
  *(volatile int *)flag = 1;
  return 0;
}

static void spinOnLocal(void) {
  volatile int isDone = 0;
  unsigned long spins = 0;
  pthread_t thread;
  EXPECT(!pthread_create(&thread, 0, computeAndRaise, (void *)&isDone));
  while (!isDone)
    ++spins;
  EXPECT(!pthread_join(thread, 0));
  printf("%lu spins\n", spins);
}
#endif

int main(void) {
  pollBetweenCalls();
  pollBetweenYields();
  EXPECT(RACE(countBetweenCalls) == Racers * Laps);
  EXPECT(RACE(shareClock) == Racers * Laps);
  RACE(spawnBetweenCalls);
#ifndef UNINSTRUMENTED
  RACE(countVolatile);
  printf("counted %u\n", volatileCount);
  spinOnLocal();
#endif
  puts("passed");
}
