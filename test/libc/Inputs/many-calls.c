// Uses each part of the library that depends on the stack's direction.
#include "expect.h"

#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

static sigjmp_buf target;
static char stack[65536];

static void returnFrom(int number) { puts("handled"); }
static void jumpFrom(int number) { siglongjmp(target, 1); }
static void coroutine(void) { raise(SIGUSR1); }
static int cloned(void *unused) { return 0; }

int main(void) {
  signal(SIGUSR1, returnFrom);
  raise(SIGUSR1);
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  struct sigaction action = {.sa_handler = jumpFrom, .sa_flags = SA_ONSTACK};
  sigaction(SIGUSR2, &action, NULL);
  if (sigsetjmp(target, 1) == 0)
    raise(SIGUSR2);

  ucontext_t outer, inner;
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = malloc(1 << 20), .ss_size = 1 << 20};
  inner.uc_link = &outer;
  makecontext(&inner, coroutine, 0);
  swapcontext(&outer, &inner);

  EXPECT(statusOf(clone(cloned, stack + sizeof stack, 0, NULL)) == 0);
  // NOLINTNEXTLINE(bugprone-command-processor)
  EXPECT(system("exit 0") == 0);
}
