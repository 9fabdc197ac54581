// A system call instruction that would let the kernel write a signal frame on
// the stack stops the program first. Its other uses work.
// RUN: for flags in -O0 -O2 '-O0 -m32' '-O2 -m32 -fPIC'; do \
// RUN:   mvx-clang -mreverse-stack $flags %s -o %t && %t 2> %t.err && \
// RUN:   FileCheck %s < %t.err || exit 1; done
// CHECK-COUNT-2: fatal error: {{.*}} inline assembly cannot set a signal handler
// CHECK-NOT: fatal
#define _GNU_SOURCE
#include "../../libc/Inputs/expect.h"

#include <signal.h>
#include <sys/syscall.h>

static long enter(long number, long a, long b, long c, long d) {
#ifdef __x86_64__
  register long fourth __asm__("r10") = d;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(fourth)
                   : "rcx", "r11", "memory");
#else
  __asm__ volatile("int $0x80"
                   : "+a"(number)
                   : "b"(a), "c"(b), "d"(c), "S"(d)
                   : "memory");
#endif
  return number;
}

static void setAction(void (*handler)(int)) {
  long action[5] = {(long)handler};
  EXPECT(enter(SYS_rt_sigaction, SIGUSR1, (long)action, 0, 8) == 0);
}

static void setHandler(void) { setAction(_exit); }

static void setStack(void) {
  static char memory[1 << 16];
  stack_t stack = {.ss_sp = memory, .ss_size = sizeof memory};
  enter(SYS_sigaltstack, (long)&stack, 0, 0, 0);
}

int main(void) {
  long old[5];
  EXPECT(enter(SYS_getpid, 0, 0, 0, 0) == getpid());
  setAction(SIG_IGN);
  EXPECT(enter(SYS_rt_sigaction, SIGUSR1, 0, (long)old, 8) == 0);
  EXPECT(old[0] == (long)SIG_IGN);
  EXPECT(statusOfRunning(setHandler) == 128 + SIGILL);
  EXPECT(statusOfRunning(setStack) == 128 + SIGILL);
}
