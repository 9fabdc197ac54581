// A native reader never sees a flag before the data that it announces, whichever
// lies first in memory, and whatever orders the two in the source.
//
// LOCKSTEP: own
// RUN: env PEER=1 WAYS='asan stack32' %every-way %s %t -DPATH='"%t.data"'
// RUN: env PEER=1 WAYS='stock stock32' %every-way %s %t -DPATH='"%t.data"'

#include "../monitor/Inputs/check.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#ifndef PATH
#define PATH "data"
#endif

enum { Size = 5 * 4096, Rounds = 24 };

static struct {
  volatile int low, seen;
  char data[Size];
  volatile int high;
} *shared;

static volatile int *flagOf(int round) {
  return round % 2 ? &shared->low : &shared->high;
}

static void publish(int round) {
  int way = round / 2 % 3;
#ifdef UNINSTRUMENTED
  way = 0; // The others leave no trace in machine code.
#endif
  if (way == 2)
    for (int i = 0; i != Size; ++i)
      ((volatile char *)shared->data)[i] = (char)round;
  else
    memset(shared->data, round, Size);
  if (way == 0)
    __asm__ volatile("sfence" ::: "memory");
  if (way == 1)
    __asm__ volatile("" ::: "memory");
  *flagOf(round) = round;
}

int main(int argc, char **argv) {
  int file = open(PATH, O_RDWR | O_CREAT | (argc > 1 ? O_TRUNC : 0), 0600);
  EXPECT(ftruncate(file, sizeof *shared) == 0);
  shared = mmap(0, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (argc == 1) {
    for (int round = 1; round <= Rounds; ++round)
      for (publish(round); shared->seen != round;)
        usleep(100);
    return 0;
  }

  if (!fork())
    return execvp(argv[1], argv + 1);
  int stale = 0, status;
  for (int round = 1; round <= Rounds; ++round) {
    while (*flagOf(round) != round)
      continue;
    const volatile char *data = shared->data;
    stale += data[0] != round || data[Size - 1] != round;
    shared->seen = round;
  }
  EXPECT(wait(&status) > 0 && status == 0 && stale == 0);
  puts("passed");
}
