// Coroutines, also when a signal handler switches between them.
// RUN: %flavours %s %t && %on-each %t
#include "Inputs/expect.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

static ucontext_t outer, inner;
static struct {
  char before[64], stack[65536], after[64];
} memory;
static char trace[16];

static void note(char step) { trace[strlen(trace)] = step; }

static void prepare(ucontext_t *link) {
  EXPECT(getcontext(&inner) == 0);
  inner.uc_stack.ss_sp = memory.stack + 1;
  inner.uc_stack.ss_size = sizeof memory.stack - 2;
  inner.uc_link = link;
}

static int isBlocked(int number) {
  sigset_t set;
  sigprocmask(SIG_BLOCK, NULL, &set);
  return sigismember(&set, number);
}

static void yield(int number) {
  note('c');
  EXPECT(swapcontext(&inner, &outer) == 0);
  note('e');
}

static void coroutine(int a, int b, int c, int d, int e, int f, int g,
                      const char *h, int i) {
  EXPECT(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == -7);
  EXPECT(h == trace && i == 9 && isBlocked(SIGHUP));
  EXPECT(isWithin(opaque(&a), memory.stack, sizeof memory.stack));
  expectSoundStack();
  useStack(50);
  note('a');
  EXPECT(swapcontext(&inner, &outer) == 0);
  raise(SIGUSR1);
  note('f');
}

static void ignore(int number) { useStack(5); }

static void returnWithoutLink(void) {
  prepare(NULL);
  makecontext(&inner, (void (*)(void))ignore, 1, 0);
  setcontext(&inner);
  _exit(1);
}

int main(void) {
  signal(SIGUSR1, yield);
  signal(SIGUSR2, ignore);
  prepare(&outer);
  sigaddset(&inner.uc_sigmask, SIGHUP);
  makecontext(&inner, (void (*)(void))coroutine, 9, 1, 2, 3, 4, 5, 6, -7, trace,
              9);
  for (const char *step = "bdg"; *step; ++step) {
    EXPECT(swapcontext(&outer, &inner) == 0 && !isBlocked(SIGHUP));
    raise(SIGUSR2);
    note(*step);
  }
  EXPECT(strcmp(trace, "abcdefg") == 0);
  for (int i = 0; i < 64; ++i)
    EXPECT(!memory.before[i] && !memory.after[i]);

  volatile int rounds = 0;
  getcontext(&outer);
  if (++rounds < 5)
    setcontext(&outer);
  EXPECT(rounds == 5 && statusOfRunning(returnWithoutLink) == 0);
}
