// gdb unwinds from a system call, through a signal handler, to main.
// RUN: %flavours %s %t -g -O0
// RUN: for flavour in x86_64-down x86_64-up i386-down i386-up; do \
// RUN:   gdb -batch -nx -ex 'handle SIGUSR1 nostop noprint' -ex run -ex bt \
// RUN:     %t.$flavour | FileCheck %s || exit 1; \
// RUN: done
// CHECK: #0 {{.*}}__mvx_syscall
// CHECK: in handler (number=10)
// CHECK: <signal handler called>
// CHECK: in interrupted (argument=42)
// CHECK: in main (
#include <signal.h>

static void handler(int number) { raise(SIGABRT); }
static void interrupted(int argument) { raise(SIGUSR1); }

int main(void) {
  signal(SIGUSR1, handler);
  interrupted(42);
}
