// A program's own alternate stack, in the main thread and in another.
// RUN: %flavours %s %t && (ulimit -s 1024 && %on-each %t)
#include "Inputs/expect.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

// glibc's headers, which the linter reads, lack this.
#ifndef SS_AUTODISARM
#define SS_AUTODISARM (1U << 31)
#endif

static char alternate[65536];
static const stack_t wanted = {.ss_sp = alternate, .ss_size = sizeof alternate};
static sigjmp_buf target;
static void *volatile handlerFrame, *volatile nestedFrame;

static void handle(int number, void (*handler)(int), int flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
  EXPECT(sigaction(number, &action, NULL) == 0);
}

static int currentFlags(void) {
  stack_t seen;
  EXPECT(sigaltstack(NULL, &seen) == 0);
  EXPECT(seen.ss_sp == (seen.ss_flags == SS_DISABLE ? NULL : alternate));
  return seen.ss_flags;
}

static void nested(int number) {
  char local = 0;
  nestedFrame = opaque(&local);
}

static void onAlternate(int number) {
  char local = 0;
  handlerFrame = opaque(&local);
  expectSoundStack();
  EXPECT(currentFlags() == SS_ONSTACK);
  EXPECT(sigaltstack(&wanted, NULL) == -1 && errno == EPERM);
  raise(SIGUSR2);
}

static void disarmed(int number) { EXPECT(currentFlags() == SS_DISABLE); }

static void recover(int number) { siglongjmp(target, 1); }

static void *testAlternate(void *unused) {
  EXPECT(currentFlags() == SS_DISABLE);
  stack_t small = {.ss_sp = alternate, .ss_size = 100};
  EXPECT(sigaltstack(&small, NULL) == -1 && errno == ENOMEM);

  handle(SIGUSR2, nested, SA_ONSTACK);
  raise(SIGUSR2);
  EXPECT(isDeeper(nestedFrame, &small));
  EXPECT(sigaltstack(&wanted, NULL) == 0 && currentFlags() == 0);
  handle(SIGUSR2, nested, 0);
  raise(SIGUSR2);
  EXPECT(!isWithin(nestedFrame, alternate, sizeof alternate));

  handle(SIGUSR1, onAlternate, SA_ONSTACK);
  raise(SIGUSR1);
  EXPECT(isWithin(handlerFrame, alternate, sizeof alternate));
  EXPECT(isWithin(nestedFrame, alternate, sizeof alternate));
  EXPECT(isDeeper(nestedFrame, handlerFrame));

  handle(SIGSEGV, recover, SA_ONSTACK);
  for (volatile int overflows = 0; overflows < 3; ++overflows)
    if (sigsetjmp(target, 1) == 0)
      useStack(LONG_MAX);
  EXPECT(currentFlags() == 0);

  stack_t disarming = wanted;
  disarming.ss_flags = (int)SS_AUTODISARM;
  EXPECT(sigaltstack(&disarming, NULL) == 0);
  handle(SIGUSR1, disarmed, SA_ONSTACK);
  raise(SIGUSR1);
  EXPECT(currentFlags() == (int)SS_AUTODISARM);
  return NULL;
}

static void overflowWithoutAlternate(void) {
  handle(SIGSEGV, recover, 0);
  useStack(LONG_MAX);
}

static void again(int number) { raise(number); }

static void overflowAlternate(void) {
  EXPECT(sigaltstack(&wanted, NULL) == 0);
  handle(SIGUSR1, again, SA_ONSTACK | SA_NODEFER);
  raise(SIGUSR1);
}

int main(void) {
  EXPECT(statusOfRunning(overflowWithoutAlternate) == 128 + SIGSEGV);
  EXPECT(statusOfRunning(overflowAlternate) == 128 + SIGSEGV);
  testAlternate(NULL);
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, testAlternate, NULL) == 0);
  EXPECT(pthread_join(thread, NULL) == 0);
}
