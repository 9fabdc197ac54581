// --diversify=arch, through an ordinary build with flags for x86-64.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{cc} = mvx-cc -O2 -g -m64 -mtune=generic -msse4.2 -fcf-protection -Werror
// RUN: %{cc} --diversify=arch -DPART -fPIC -c %s -o part.o && ar rc libpart.a part.o
// RUN: %{cc} --diversify=arch %s libpart.a /usr/lib/x86_64-linux-gnu/libm.so -o prog
// RUN: ./prog | FileCheck %s && %far ./prog | FileCheck %s
// CHECK: -56 -1 0
// RUN: mvx-cc -shared part.o -o libnameless.so
// RUN: mvx-cc %s -L. -lnameless -Wl,-rpath,'$ORIGIN' -o linked && ./linked | FileCheck %s
// RUN: %{cc} --diversify=arch,layout,heap -n 3 -DPART -DWHOLE %s -o all && ./all | FileCheck %s
// RUN: %{cc} --diversify=arch -static -DPART -DWHOLE %s -o alone && ./alone | FileCheck %s
//
// RUN: echo '#include <dlfcn.h>' > opens.c
// RUN: echo 'int main(void) { return !dlopen("libonly-x86.so", RTLD_NOW); }' >> opens.c
// RUN: clang -shared -xc /dev/null -o libonly-x86.so && mvx-cc --diversify=arch opens.c -Wl,-rpath,%t
// RUN: %exits 86 ./a.out 2>&1 | grep 'likely cause: variant 1 (aarch64) has not loaded libonly-x86'
// RUN: %exits 125 env PATH=/nonexistent ./prog 2>&1 | grep 'install the package qemu-user'
// RUN: echo 'long double f(long double A) { return A / 3; }' \
// RUN:   | mvx-cc --diversify=arch -xc -c - 2>&1 | grep "warning: 'f' computes with long double"
// RUN: echo '#include <emmintrin.h>' | not mvx-cc --diversify=arch -xc -c - 2>&1 \
// RUN:   | grep 'note: this concerns the AArch64 variant'
// RUN: not mvx-cc --diversify=arch,stack %s 2>&1 | grep "goes only with 'layout' and 'heap'"
//
// RUN: mvx-inspect --diversity --json prog | FileCheck %s --check-prefix=REPORT
// REPORT: "different": [
// REPORT-NOT: Plain
// REPORT: "Guarded"
// REPORT-NOT: Plain
// REPORT: "architecture": "aarch64"
// RUN: mvx-cc -n 2 -g -DPART -DWHOLE %s -o twins
// RUN: mvx-inspect --diversity twins | FileCheck %s --check-prefix=TWINS
// TWINS-COUNT-4: (100.0%)
// TWINS: structs whose layout differs: 0 of

#include <pthread.h>
#include <stdio.h>
#include <wchar.h>

double residue(double A, double B);

#ifdef PART
// A fused operation would keep the bits that the product loses.
__attribute__((noinline)) double residue(double A, double B) {
  return A * A - B;
}
#endif

#if !defined PART || defined WHOLE
struct Plain {
  int First, Second;
} Numbers = {200, -1};
struct Guarded {
  pthread_mutex_t Lock;
  volatile double Value;
} Tenth = {PTHREAD_MUTEX_INITIALIZER, 0.1};

int main(void) {
  volatile double Square = Tenth.Value * Tenth.Value;
  printf("%d %lld %g\n", (char)Numbers.First,
         (long long)(wchar_t)Numbers.Second, residue(Tenth.Value, Square));
}
#endif
