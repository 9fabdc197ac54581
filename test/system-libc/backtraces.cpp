// backtrace() sees the frames that stock code has, and gdb sees all of them.
// RUN: clang++ -rdynamic %s -o %t.stock && %t.stock > %t.expected
// RUN: %upward++ -rdynamic %s -o %t && %t | diff %t.expected -
// DEFINE: %{gdb} = gdb -nx -batch -ex 'handle SIGUSR1 nostop' -ex 'break stop' \
// DEFINE:   -ex run -ex bt %t 2>&1 | FileCheck %s --implicit-check-not=corrupt
// RUN: %upward++ -rdynamic -g %s -o %t && %t | diff %t.expected - && %{gdb}
// RUN: %upward++ -g -O2 %s -o %t && %{gdb}

// CHECK: #0 {{.*}}stop (
// CHECK: in handle (
// CHECK: <signal handler called>
// CHECK: in compare (
// CHECK: in middle (Depth={{.*}}0)
// CHECK: in middle (Depth={{.*}}1)
// CHECK: in main ()

#include "Inputs/both.h"
#include <csignal>
#include <dlfcn.h>
#include <execinfo.h>

extern "C" {
APART void stop() { __asm__ volatile("nop"); }

void handle(int) {
  stop();
  void *Addresses[64];
  for (int I = 0, Count = backtrace(Addresses, 64); I < Count; ++I) {
    Dl_info Found = {};
    dladdr(Addresses[I], &Found);
    puts(Found.dli_sname ? Found.dli_sname : "?");
  }
  EXPECT(backtrace(Addresses, 3) == 3);
}

int compare(const void *, const void *) { return (int)opaque(raise(SIGUSR1)); }

APART int middle(int Depth) {
  int Keys[2] = {2, 1};
  if (Depth)
    middle(Depth - 1);
  else
    qsort(Keys, 2, sizeof(int), compare);
  return (int)opaque(Depth);
}
}

int main() {
  signal(SIGUSR1, handle);
  return (int)opaque(middle(1) - 1);
}
