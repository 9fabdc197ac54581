// A backtrace leads from the C library to main, through a signal handler, in
// every kind of build.
//
// DEFINE: %{flags} =
// DEFINE: %{alarm} = mvx-cc -g -O2 %{flags} %s -o %t \
// DEFINE:   && %exits 86 %t 2>&1 | FileCheck %s --implicit-check-not=mvx_ \
// DEFINE:   --implicit-check-not='not followed'
// REDEFINE: %{flags} = --diversify=stack
// RUN: %{alarm}
// REDEFINE: %{flags} = --diversify=stack -m32
// RUN: %{alarm}
// REDEFINE: %{flags} = --diversify=layout
// RUN: %{alarm}
// REDEFINE: %{flags} = -n 2 -m32
// RUN: %{alarm}
// REDEFINE: %{flags} = --distribute=asan -n 2
// RUN: %{alarm}
//
// Without a symbolizer there are still the functions' names.
// RUN: %exits 86 env PATH=/nowhere %t 2>&1 | FileCheck %s --check-prefix=BARE
// BARE: #{{[0-9]+}} onSignal ({{.*}}+0x{{.*}})

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile int Calls;

static void onSignal(int Signal) {
  void *Differs[] = {&Signal, (void *)onSignal};
  // CHECK: backtrace of variant 0
  // CHECK: onSignal {{.*}}builds.c:[[#WRITE:@LINE+1]]
  write(1, (void *)Differs, sizeof(Differs));
  ++Calls;
}

int main(void) {
  signal(SIGUSR1, onSignal);
  // CHECK: main {{.*}}builds.c:[[#RAISE:@LINE+1]]
  raise(SIGUSR1);
  // CHECK: backtrace of variant 1
  // CHECK: onSignal {{.*}}builds.c:[[#WRITE]]
  // CHECK: main {{.*}}builds.c:[[#RAISE]]
  return Calls;
}
