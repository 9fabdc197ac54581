// With the trap flag set, a signal arrives after every instruction. Its handler
// scribbles on the stack and in the floating-point registers, and the work must
// come out as it does undisturbed.
// RUN: %flavours %s %t && %on-each %t
// RUN: %flavours %s %t -O0 && %on-each %t
#include "Inputs/expect.h"

#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { TrapFlag = 0x100 };

static volatile long steps;
static volatile int stepping;

static void scribble(int number, siginfo_t *info, void *context) {
  char junk[2048];
  memset(opaque(junk), 0xa5, sizeof junk);
  volatile long double x87 = steps;
  volatile double sse = (double)(x87 * 3);
  sse = sse / 7;
  ++steps;
  greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
  *flags = stepping ? *flags | TrapFlag : *flags & ~TrapFlag;
}

struct Wide {
  long words[200];
};

static NOINLINE long byValue(int first, struct Wide wide, int last) {
  long sum = first + last;
  for (int i = 0; i < 200; i += 11)
    sum += wide.words[i] * i;
  return sum + wide.words[199];
}

static NOINLINE double variadic(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  double sum = 0;
  while (count--)
    sum = sum * 1.5 + va_arg(arguments, double);
  sum += (double)va_arg(arguments, struct Wide).words[199];
  va_end(arguments);
  return sum;
}

static NOINLINE long leaf(int seed) {
  volatile int locals[40];
  for (int i = 0; i < 40; ++i)
    locals[i] = seed * i;
  return locals[0] + locals[20] + locals[39];
}

static NOINLINE long dynamic(int size) {
  _Alignas(64) char aligned[64];
  char *bytes = memset(alloca(size), size, size);
  memset(opaque(aligned), 3, sizeof aligned);
  long inner = size > 300 ? dynamic(size - 300) : leaf(size);
  return inner + bytes[0] + bytes[size - 1] + aligned[63];
}

static NOINLINE void jump(jmp_buf target) { longjmp(target, 1); }

static ucontext_t caller, coroutine;
static void inCoroutine(long *result) { *result = dynamic(100); }

static int compare(const void *left, const void *right) {
  return *(const char *)left - *(const char *)right;
}

static NOINLINE void work(char *text, size_t size) {
  struct Wide wide;
  for (int i = 0; i < 200; ++i)
    wide.words[i] = i * 3 + 1;
  jmp_buf target;
  if (setjmp(target) == 0)
    jump(target);

  static char stack[65536];
  long fromCoroutine = 0;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, (void (*)(void))inCoroutine, 1, &fromCoroutine);
  swapcontext(&caller, &coroutine);

  char word[] = "upward";
  qsort(word, 6, 1, compare);
  snprintf(text, size, "%ld %ld %ld %s %.3f", byValue(1, wide, 2),
           dynamic(1000), fromCoroutine, word,
           variadic(10, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., wide));
}

static void *compareRuns(void *unused) {
  char expected[100], actual[100];
  work(expected, sizeof expected);
  steps = 0;
  stepping = 1;
  raise(SIGTRAP);
  work(actual, sizeof actual);
  stepping = 0;
  EXPECT(steps > 2000 && strcmp(actual, expected) == 0);
  return NULL;
}

// Steps from inside a handler through the library's code that returns from it.
static void stepThroughReturn(int number, siginfo_t *info, void *context) {
#ifdef __x86_64__
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
#else
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_EIP] += 2;
#endif
  stepping = 1;
  raise(SIGTRAP);
}

static void testReturnFromHandler(void) {
  struct sigaction action = {.sa_sigaction = stepThroughReturn,
                             .sa_flags = SA_SIGINFO};
  sigaction(SIGILL, &action, NULL);
  steps = 0;
  long double inRegister = 1.25L;
  __asm__ volatile("ud2" : "+t"(inRegister) : : "memory");
  stepping = 0;
  EXPECT(steps > 10 && inRegister == 1.25L);
}

int main(void) {
  struct sigaction action = {.sa_sigaction = scribble, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
  compareRuns(NULL);
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, compareRuns, NULL) == 0);
  EXPECT(pthread_join(thread, NULL) == 0);
  testReturnFromHandler();
}
