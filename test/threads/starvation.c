// A thread that makes all its calls under a lock lets another have that lock.
//
// LOCKSTEP: own
// RUN: env WAYS='stock stack32' %every-way %s %t

#include "Inputs/race.h"

static FILE *sink;
static int isOver;

static void *printUntilTold(void *unused) {
  while (!__atomic_load_n(&isOver, __ATOMIC_RELAXED))
    fputs("on and on\n", sink);
  return 0;
}

int main(void) {
  static char small[1024];
  sink = fopen("/dev/null", "w");
  EXPECT(setvbuf(sink, small, _IOFBF, sizeof small) == 0);
  pthread_t thread;
  pthread_create(&thread, 0, printUntilTold, 0);
  usleep(2000);
  fputs("once\n", sink);
  __atomic_store_n(&isOver, 1, __ATOMIC_RELAXED);
  pthread_join(thread, 0);
  puts("passed");
}
