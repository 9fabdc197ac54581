// A program's hooks cannot keep a sanitizer's report from being printed.
//
// LOCKSTEP: own
// DEFINE: %{lost} = %exits 86 %t bad 2>&1 | FileCheck %s --implicit-check-not=hooked
// DEFINE: %{asan} = mvx-cc --distribute=asan -n 3 -O2 %s -o %t
// RUN: %{asan} && %{lost} --check-prefixes=CHECK,ASAN
// RUN: %{asan} -m32 -DEXITS && %{lost} --check-prefixes=CHECK,ASAN
// RUN: %{asan} -fvisibility=hidden -DEXITS && %{lost} --check-prefixes=CHECK,ASAN
//
// The program can still call a hook itself.
// RUN: %{asan} -DEXITS -fuse-ld=lld && %exits 3 %t 2>&1 | grep -x hooked
// RUN: %{lost} --check-prefixes=CHECK,ASAN
//
// A hook without a symbol runs, and its calls fail.
// RUN: %{asan} -fvisibility=hidden -s && %{lost} --check-prefixes=CHECK,ASAN
//
// RUN: mvx-cc --distribute=ubsan -O2 -DEXITS %s -o %t
// RUN: %{lost} --check-prefixes=CHECK,UBSAN
//
// CHECK: mvx: alarm: a sanitizer found an error
// ASAN: ERROR: AddressSanitizer: heap-use-after-free
// ASAN: SUMMARY:
// UBSAN: runtime error: signed integer overflow
// CHECK: mvx: stopped all variants before their next output

#include <limits.h>
#include <sanitizer/common_interface_defs.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) void __asan_on_error(void) {
  write(2, "hooked\n", 7);
#ifdef EXITS
  _exit(3);
#endif
}

void __ubsan_on_report(void) { __asan_on_error(); }

int main(int Argc, char **Argv) {
  __sanitizer_set_death_callback(__asan_on_error);
  if (Argc == 1)
    __asan_on_error();
  volatile int *volatile Block = malloc(sizeof(int)), Large = INT_MAX;
  free((void *)Block);
  Large = *Block; // NOLINT(clang-analyzer-unix.Malloc)
  Large = INT_MAX;
  return Large + Argc;
}
