// The main stack follows RLIMIT_STACK, and running out of it is SIGSEGV.
// RUN: %flavours %s %t
// RUN: (ulimit -s 1024 && %on-each %t 800)
// RUN: (ulimit -s 1024 && %on-each --status 139 %t 9000)
// With limited address space, an upward stack has no slack.
// RUN: (ulimit -s 1024 && ulimit -v 400000 && %on-each --status 139 %t 1200)
// RUN: (ulimit -s 1024 && %on-each --status 139 %t leap)
// RUN: (ulimit -s "$(ulimit -Hs)" && %on-each %t 7000)
// Limited address space costs guard, not stack.
// RUN: (ulimit -s 8192 && ulimit -v 32768 && %on-each %t 7000)
#include "Inputs/expect.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static NOINLINE void leap(void) {
  volatile char frame[12 << 20];
  frame[0] = frame[sizeof frame - 1] = 1;
  opaque((void *)frame);
}

int main(int argc, char **argv) {
  pthread_attr_t attr;
  void *base;
  size_t size;
  EXPECT(pthread_getattr_np(pthread_self(), &attr) == 0);
  EXPECT(pthread_attr_getstack(&attr, &base, &size) == 0);
  EXPECT(isWithin(&attr, base, size));

  if (strcmp(argv[1], "leap") == 0)
    leap();
  else
    useStack(strtol(argv[1], NULL, 10));
}
