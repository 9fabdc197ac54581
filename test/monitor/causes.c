// An alarm names a harmless cause if it has the traces of one, and only then.
//
// RUN: %cc -DWHO=0 %s -o %t.0 && %cc -DWHO=1 %s -o %t.1
// DEFINE: %{case} =
// DEFINE: %{options} =
// DEFINE: %{alarm} = %exits 86 mvx-run --variant %t.0 --variant %t.1 \
// DEFINE:   %{options} -- %{case} 2>&1 > %t.log | FileCheck %s \
// DEFINE:   --check-prefix=%{case} --implicit-check-not=cause: \
// DEFINE:   --implicit-check-not=mvx_ --implicit-check-not=libmvx

#include "Inputs/check.h"

#include <pthread.h>

static volatile int Forever = 1;

static void *idle(void *Nothing) { return Nothing; }

static void runThread(void) {
  pthread_t Other;
  pthread_create(&Other, NULL, idle, NULL);
  pthread_join(Other, NULL);
}

#ifdef HAS_RDRAND
// It need not run, so the processor need not have it.
void roll(void) { __asm__ volatile("rdrand %%eax" : : : "eax"); }
#endif

int main(int Argc, char **Argv) {
  const char *Case = Argv[1];
  // The bytes of rdrand, but inside another instruction.
  __asm__ volatile("mov $0xf0c70f, %%eax" : : : "eax");

  // REDEFINE: %{case} = NONE
  // RUN: %{alarm}
  // NONE: mvx: alarm:
  if (!strcmp(Case, "NONE") || !strcmp(Case, "RDRAND"))
    printf("total %d\n", 123456 + WHO);

  // REDEFINE: %{case} = DECIMAL
  // RUN: %{alarm}
  // DECIMAL: likely cause: this looks like an address in decimal
  // DECIMAL: remedy: build with --distribute of one sanitizer
  // DECIMAL: remedy: {{.*}} --uncompared=/{{.*}}.log{{$}}
  if (!strcmp(Case, "DECIMAL"))
    printf("id%lu\n", (unsigned long)&Case + WHO);

  // REDEFINE: %{case} = ARGUMENT
  // RUN: %{alarm}
  // ARGUMENT: likely cause: this looks like an address in binary
  // ARGUMENT-NOT: --uncompared
  if (!strcmp(Case, "ARGUMENT"))
    lseek(1, (long)&Case + WHO, SEEK_SET);

  // REDEFINE: %{case} = UNSET
  // RUN: %{alarm}
  // UNSET: possible cause: these bytes may be uninitialised
  // UNSET: remedy: {{.*}}-ftrivial-auto-var-init=zero
  if (!strcmp(Case, "UNSET"))
    write(1, WHO ? "name\0\1\0\0" : "name\0\2\0\0", 8);

  // REDEFINE: %{case} = COUNTER
  // RUN: %{alarm}
  // COUNTER: possible cause: a race between threads
  // COUNTER-NOT: --threads
  if (!strcmp(Case, "COUNTER")) {
    runThread();
    printf("total %d\n", WHO);
  }

  // The variants do not take the same number of locks.
  // REDEFINE: %{case} = ORDER
  // REDEFINE: %{options} = --timeout=0.3 --threads=parallel
  // RUN: %{alarm}
  // ORDER: likely cause: a race between threads
  // ORDER: remedy: run with --threads=turns
  if (!strcmp(Case, "ORDER")) {
    static pthread_mutex_t Lock = PTHREAD_MUTEX_INITIALIZER;
    runThread();
    if (WHO)
      pthread_mutex_lock(&Lock);
  }

  // Without threads, a variant that does not arrive has no such excuse.
  // REDEFINE: %{case} = ALONE
  // RUN: %{alarm}
  // ALONE: did not arrive
  while (!strcmp(Case, "ALONE") && WHO && Forever)
    continue;

  // RUN: %cc -DHAS_RDRAND %s -o %t.0
  // REDEFINE: %{case} = RDRAND
  // REDEFINE: %{options} =
  // RUN: %{alarm}
  // RDRAND: likely cause: the instruction rdrand {{.*}} in roll
  // RDRAND-NEXT: remedy: call getrandom
}
