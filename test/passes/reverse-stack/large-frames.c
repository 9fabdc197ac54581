// A frame that is larger than the guard faults in the guard, rather than landing
// in whatever lies beyond it.
// RUN: mvx-clang -mreverse-stack -O2 %s -o %t && %t
// RUN: mvx-clang -mreverse-stack -m32 -O0 %s -o %t && %t
#define _GNU_SOURCE
#include "../../libc/Inputs/expect.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { Stack = 1 << 16, Guard = 1 << 16, Frame = 1 << 20 };

static volatile size_t size = Frame;

static NOINLINE void touch(char *frame) { *(char *)opaque(frame) = 1; }

static NOINLINE void fixed(void) {
  char frame[Frame];
  touch(frame);
}

static NOINLINE void variable(void) {
  char frame[size];
  touch(frame);
}

static void (*function)(void);

static void runBeforeGuard(void) {
  char *memory = mmap(NULL, (size_t)4 * Frame, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(mprotect(memory + Stack, Guard, PROT_NONE) == 0);
  ucontext_t here, there;
  getcontext(&there);
  there.uc_stack = (stack_t){.ss_sp = memory, .ss_size = Stack};
  there.uc_link = &here;
  makecontext(&there, function, 0);
  swapcontext(&here, &there);
}

int main(void) {
  fixed();
  variable();
  function = fixed;
  EXPECT(statusOfRunning(runBeforeGuard) == 128 + SIGSEGV);
  function = variable;
  EXPECT(statusOfRunning(runBeforeGuard) == 128 + SIGSEGV);
}
