// Contexts interleave with upward frames on each, wherever their stacks are and
// whoever switches between them.
// RUN: %mixed %t %s

#include "Inputs/both.h"
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

enum { Count = 3, Size = 1 << 16 };
extern ucontext_t Contexts[Count + 1];
extern int Running;

void theirYield(void), theirRun(Action *Body);
void runOn(char (*Stacks)[Size], Action *Body);
// Runs Body on the stack that ends at Top, without telling anyone.
void callOn(char *Top, Action *Body);

static void yield(void) {
  int Self = Running;
  EXPECT(swapcontext(&Contexts[Self], &Contexts[Count]) == 0);
  EXPECT(Running == Self);
}

#ifdef PREBUILT
ucontext_t Contexts[Count + 1];
int Running;

void theirYield(void) { GUARDED(raise(SIGUSR1), yield(), raise(SIGUSR1)); }

void runOn(char (*Stacks)[Size], Action *Body) {
  for (int I = 0; I < Count; ++I) {
    getcontext(&Contexts[I]);
    Contexts[I].uc_stack = (stack_t){.ss_sp = Stacks[I], .ss_size = Size};
    Contexts[I].uc_link = &Contexts[Count];
    makecontext(&Contexts[I], Body, 0);
  }
  for (int Turn = 0; Turn < 5 * Count; ++Turn) {
    Running = Turn % Count;
    GUARDED(swapcontext(&Contexts[Count], &Contexts[Running]));
  }
}

void theirRun(Action *Body) {
  char Stacks[Count][Size];
  runOn(Stacks, Body);
}

__attribute__((naked)) void callOn(char *Top, Action *Body) {
  __asm__("push %rbp; mov %rsp, %rbp; mov %rdi, %rsp; call *%rsi; leave; ret");
}
#else
static int Finished;

static void deeper(void) { GUARDED(theirYield(), scribble()); }

static void body(void) {
  EXPECT_DIRECTION();
  GUARDED(yield(), scribble());
  GUARDED(through(deeper));
  GUARDED(theirYield(), scribble());
  GUARDED(through(yield));
  ++Finished;
}

static void neverReturns(void) {
  GUARDED(theirYield());
  for (;;)
    yield();
}

// NOLINTNEXTLINE(bugprone-signal-handler): it only calls back.
static void handle(int Signal) { through(scribble); }

static char Stacks[Count][Size] __attribute__((aligned(16)));

static void nested(void) {
  GUARDED(EXPECT_DIRECTION(), raise(SIGUSR1), through(scribble));
}

static void *resumeElsewhere(void *Unused) {
  Running = 0;
  GUARDED(swapcontext(&Contexts[Count], &Contexts[0]));
  return NULL;
}

static void moved(void) {
  for (int I = 0; I < 5; ++I)
    GUARDED(through(deeper));
  ++Finished;
}

int main(void) {
  signal(SIGUSR1, handle);
  char Local[Count][Size];
  GUARDED(runOn(Stacks, body));
  GUARDED(runOn(Local, body));
  GUARDED(callOn(Stacks[1], nested));

  // Abandoned contexts must give their upward stacks back.
  char *Pool = malloc((size_t)(Count + 8) * Size);
  for (int I = 0; I < 300; ++I)
    runOn((void *)(Pool + (size_t)I * 16), neverReturns);
  free(Pool);
  FILE *Maps = fopen("/proc/self/maps", "r");
  int Lines = 0;
  for (int C = 0; (C = getc(Maps)) != EOF;)
    Lines += C == '\n';
  fclose(Maps);
  EXPECT(Lines < 300);

  runOn(Stacks, moved);
  pthread_t Thread;
  pthread_create(&Thread, NULL, resumeElsewhere, NULL);
  pthread_join(Thread, NULL);

  GUARDED(theirRun(body));
  EXPECT(Finished == 3 * Count + 1);
  return 0;
}
#endif
