// Only a program that uses exec, or has loaded a library that does, may execute
// one without variants. This one makes the call by number, as a hijack could,
// so that only what it is linked with decides.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{refused} = 2>&1 | FileCheck %s --implicit-check-not='{{^ran}}'
// CHECK: executed "/bin/echo", which has no variants, although neither it nor its libraries use system

// A sanitizer defines popen and posix_spawn whether or not they are used.
// RUN: mvx-cc --distribute=asan -n 2 %s -o none
// RUN: %exits 125 ./none %{refused}
// RUN: mvx-run --allow-exec=echo -- ./none | grep -x ran
// RUN: mvx-cc --distribute=asan -n 2 -s -DCALL='popen("", "r")' %s -o call
// RUN: ./call | grep -x ran
// RUN: mvx-cc --distribute=asan -n 2 -DPOINTER=posix_spawn %s -o pointer
// RUN: ./pointer | grep -x ran

// Static programs, without symbols.
// RUN: mvx-cc --diversify=stack -s %s -o static-none
// RUN: %exits 125 ./static-none %{refused}
// RUN: mvx-cc --diversify=stack -s -Wl,--gc-sections -DCALL='system("")' %s \
// RUN:   -o static-call
// RUN: ./static-call | grep -x ran

// Stock executables and libraries.
// RUN: clang %s -o stock-none
// RUN: %exits 125 mvx-run --variant ./stock-none --variant ./stock-none %{refused}
// RUN: clang -DPOINTER=execlp %s -o stock
// RUN: mvx-run --variant ./stock --variant ./stock | grep -x ran
// RUN: clang -static -DPOINTER=execlp %s -o stock
// RUN: mvx-run --variant ./stock --variant ./stock | grep -x ran
// RUN: clang -shared -fPIC %s -o harmless.so
// RUN: %exits 125 ./none ./harmless.so %{refused}
// RUN: clang -shared -fPIC -DPOINTER=popen %s -o starter.so
// RUN: ./none ./starter.so | grep -x ran

// The right is not passed on to another program with variants.
// RUN: clang -DCALL='execl("./none", "none", NULL)' -DWHEN=1 %s -o first
// RUN: %exits 125 mvx-run --variant ./first --variant ./first %{refused}

#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef POINTER
void *Kept = (void *)POINTER;
#endif

#ifndef WHEN
#define WHEN 0
#endif

int main(int Argc, char **Argv) {
#ifdef CALL
  volatile int IsDue = WHEN;
  if (IsDue)
    CALL;
#endif
  if (Argc > 1 && !dlopen(Argv[1], RTLD_NOW))
    return 2;
  char *Words[] = {"echo", "ran", NULL};
  syscall(SYS_execve, "/bin/echo", Words, Words + 2);
  return 1;
}
