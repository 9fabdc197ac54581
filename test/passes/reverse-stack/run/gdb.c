// Stock gdb shows every frame, with its arguments and locals.
// DEFINE: %{gdb} = gdb -nx -batch -ex 'break stop' -ex run -ex 'bt full' %t \
// DEFINE:   2>&1 | FileCheck %s --implicit-check-not='corrupt stack'
// RUN: %upward -g %s -o %t && %{gdb} --check-prefixes=CHECK,ARGS
// RUN: %upward -g -O2 %s -o %t && %{gdb} --check-prefixes=CHECK,ARGS
// RUN: %upward -g -m32 -fPIC %s -o %t && %{gdb} --check-prefixes=CHECK,ARGS
// As in stock i386 code, pushes hide the arguments from optimised debug info.
// RUN: %upward -g -m32 -O2 -fPIC %s -o %t && %{gdb}

// CHECK: #0 {{.*}}stop (
// CHECK: #1 {{.*}} in compare (
// CHECK: #{{.*}} in variadic (Count={{.*}}3)
// CHECK-DAG: Aligned = {7, 8}
// CHECK-DAG: Keys = {2, 1}
// CHECK: #{{.*}} in middle (
// ARGS-SAME: "gdb", Depth={{.*}}0)
// CHECK: Local = {40, 41}
// CHECK: #{{.*}} in middle (
// ARGS-SAME: "gdb", Depth={{.*}}1)
// CHECK: Local = {41, 42}
// CHECK: #{{.*}} in main ()

#include "../Inputs/check.h"
#include <stdarg.h>

APART void stop(void) { opaque(0); }

APART static int compare(const void *A, const void *B) {
  stop();
  return *(const int *)A - *(const int *)B;
}

APART int variadic(int Count, ...) {
  _Alignas(64) int Aligned[2] = {7, 8};
  int Keys[2] = {2, 1};
  va_list List;
  va_start(List, Count);
  ADDRESS(&List);
  ADDRESS(Aligned);
  qsort(Keys, 2, sizeof(int), compare);
  va_end(List);
  return (int)opaque(Count);
}

APART int middle(const char *Name, int Depth) {
  int Local[2] = {40 + Depth, 41 + Depth};
  ADDRESS(Local);
  int Result = Depth ? middle(Name, Depth - 1) : variadic(3, 1, 2, 3);
  ADDRESS(Local);
  ADDRESS(Name);
  return Result + (int)opaque(Depth);
}

int main(void) { return middle("gdb", 1) != 4; }
