// Under any limit on descriptors at which a program runs, its error is an alarm
// and is recorded. Each library takes descriptors from the monitor.
//
// UNSUPPORTED: isr
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: mvx-cc --distribute=asan -n 2 -DLIBRARY -shared -fPIC %s -o 0.so
// RUN: mvx-cc --distribute=asan -n 2 %s -o program
// RUN: bash -c 'for n in {1..5}; do cp 0.so $n.so; done'
// RUN: bash -c 'for n in {8..60}; do \
// RUN:   prlimit --nofile=$n mvx-run --report=report ./program && break; done; \
// RUN:   prlimit --nofile=$n mvx-run --report=report ./program overflow; \
// RUN:   echo status $?' 2>&1 | FileCheck %s
// RUN: grep heap-buffer-overflow report
// CHECK: mvx: alarm: a sanitizer found an error
// CHECK: status 86
//
// A follower that runs out before its exec causes one message. Without an
// agent, and with a leader that the kernel loads, there is a limit at which it
// runs out before the monitor does.
// RUN: mvx-cc --distribute=asan -n 2 -m32 %s -o program
// RUN: bash -c 'for n in {6..14}; do prlimit --nofile=$n \
// RUN:   mvx-run --lockstep=isolated --report=report ./program; done; true' \
// RUN:   2>&1 | FileCheck %s --check-prefix=EARLY --implicit-check-not='No such'
// EARLY: mvx: error: cannot run variant 1 (asan): {{.*}}Too many open files

#include <dlfcn.h>
#include <stdlib.h>

#ifdef LIBRARY
int peek(int Index) {
  char *Bytes = calloc(2, 1);
  int Value = Bytes[Index];
  free(Bytes);
  return Value;
}
#else
int main(int Argc, char **Argv) {
  void *Library = NULL;
  for (char Name[] = "./0.so"; Name[2] != '6'; ++Name[2])
    Library = dlopen(Name, RTLD_NOW);
  return ((int (*)(int))dlsym(Library, "peek"))(Argc);
}
#endif
