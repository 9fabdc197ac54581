// A call that would be unsafe to fail is refused by name, and never executed.
//
// RUN: %cc %s -o %t
// RUN: %exits 125 %pair 2>&1 | FileCheck %s --check-prefixes=CHECK,FOREIGN
// RUN: %cc -m32 %s -o %t
// RUN: %exits 125 %pair 2>&1 | FileCheck %s --check-prefixes=CHECK,SIGNAL

#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
  // CHECK: mvx: error: the program
#ifdef __x86_64__
  // 39 is getpid on x86-64, which needs no comparison.
  // FOREIGN-SAME: called mkdir through another architecture's interface
  int Number = 39;
  __asm__ volatile("int $0x80" : "+a"(Number) : "b"(0), "c"(0));
#else
  // SIGNAL-SAME: called signal, which the monitor does not support; if it
  syscall(SYS_signal, SIGINT, SIG_IGN);
#endif
  // CHECK-NOT: survived
  puts("survived");
}
