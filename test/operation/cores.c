// With cores enabled, an alarm leaves one for each variant, and its status.
// REQUIRES: plain-cores
// LOCKSTEP: own
//
// RUN: rm -rf %t && mkdir %t && cd %t && ulimit -S -c 0
// RUN: mvx-cc --distribute=asan -n 3 -g %s -o program
// RUN: %exits 86 ./program 2> log && ls | not grep core
//
// RUN: ulimit -S -c unlimited && %exits 86 ./program 2>&1 | FileCheck %s
// CHECK: mvx: core of variant 0 (asan): {{.*}}/core.[[PID:[0-9]+]].0
// CHECK-NEXT: mvx: core of variant 1 (asan): {{.*}}/core.[[PID]].1
// CHECK-NEXT: mvx: core of variant 2 (asan): {{.*}}/core.[[PID]].2
// RUN: grep -a -c mvx-variant-2 core.*.2 && rm core.*.[012] && ls | not grep core
//
// RUN: mvx-run --on-alarm=continue ./program 2> log | grep -x 'went on'
// RUN: ls core.*.0 core.*.1 core.*.2 && rm core.*
//
// RUN: mvx-cc --diversify=stack,layout -m32 -g %s -o program
// RUN: %exits 86 ./program 2> log && ls core.*.0 core.*.1 && rm core.*

#include <stdio.h>

__attribute__((noinline)) static void leak(void) {
  printf("%p\n", (void *)leak);
  fflush(stdout);
}

int main(void) {
  leak();
  puts("went on");
}
