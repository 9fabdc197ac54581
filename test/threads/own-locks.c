// A prebuilt library builds locks from atomic instructions and futexes.
//
// LOCKSTEP: own
// RUN: clang -O1 -DLIBRARY -c %s -o %t.o
// RUN: env WAYS='stock asan' %every-way %s %t %t.o
//
// If the variants wait at different places, they go on without turns.
// RUN: mvx-run --trace=%t.trace --variant %t.stock --variant %t.stock -- part
// RUN: FileCheck %s < %t.trace
// CHECK: --- threads no longer take turns ---

void takeOwnLock(int *word);
void dropOwnLock(int *word);
void sleepOnOwnWord(int *word, int value, long nanoseconds);

#ifdef LIBRARY

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void sleepOnOwnWord(int *word, int value, long nanoseconds) {
  struct timespec limit = {0, nanoseconds};
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, nanoseconds ? &limit : 0);
}

void takeOwnLock(int *word) {
  if (__sync_bool_compare_and_swap(word, 0, 1))
    return;
  while (__atomic_exchange_n(word, 2, __ATOMIC_ACQUIRE))
    sleepOnOwnWord(word, 2, 0);
}

void dropOwnLock(int *word) {
  if (__atomic_exchange_n(word, 0, __ATOMIC_RELEASE) == 2)
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

#else

#include "Inputs/race.h"

#include <sys/auxv.h>

enum { Laps = 50 };

static int lock;

static void contend(long who) {
  for (int i = 0; i < Laps; ++i) {
    takeOwnLock(&lock);
    note(who);
    if (i % 5 == 0)
      usleep(100);
    dropOwnLock(&lock);
    if (i % 7 == 0)
      sched_yield();
  }
}

static void *waitForLock(void *unused) {
  takeOwnLock(&lock);
  dropOwnLock(&lock);
  return 0;
}

/// Only followers sleep, while another thread is asleep in all variants.
static void part(void) {
  const unsigned *process = (unsigned *)getauxval(0x6d7678);
  int word = 0;
  pthread_t thread;
  takeOwnLock(&lock);
  EXPECT(!pthread_create(&thread, 0, waitForLock, 0));
  while (lock != 2)
    usleep(1000);
  usleep(1000);
  if (process[1])
    sleepOnOwnWord(&word, 0, 1000000);
  getppid();
  dropOwnLock(&lock);
  EXPECT(!pthread_join(thread, 0));
}

int main(int argc, char **argv) {
  if (argc > 1)
    part();
  else
    EXPECT(RACE(contend) == Racers * Laps);
  puts("passed");
}

#endif
