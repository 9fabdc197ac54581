// Recursion that fits in a downward stack fits in an upward one, although the
// frames are larger, and after the program has raised its limit.
// RUN: %flavours %s %t -pthread && (ulimit -Ss 128 && %on-each %t)
// RUN: mvx-cc --diversify=stack,layout -O2 -D_GNU_SOURCE %s -o %t
// RUN: (ulimit -Ss 128 && %t)
#include "Inputs/expect.h"

#include <pthread.h>
#include <sys/resource.h>

enum { Depth = 3000 };

static NOINLINE long descend(long depth) {
  volatile long kept = depth;
  return depth ? descend(depth - 1) + (kept == depth) : 0;
}

static void *recurse(void *unused) {
  EXPECT(descend(Depth) == Depth);
  return NULL;
}

static const struct rlimit raised = {4 << 20, 4 << 20};

static void raiseBySetrlimit(void) {
  EXPECT(setrlimit(RLIMIT_STACK, &raised) == 0);
  useStack(3000);
}

static void raiseByPrlimit(void) {
  EXPECT(prlimit(0, RLIMIT_STACK, &raised, NULL) == 0);
  useStack(3000);
}

int main(void) {
  recurse(NULL);
#ifdef __x86_64__
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, recurse, NULL) == 0);
  EXPECT(pthread_join(thread, NULL) == 0);
#endif
  EXPECT(statusOfRunning(raiseBySetrlimit) == 0);
  EXPECT(statusOfRunning(raiseByPrlimit) == 0);
}
