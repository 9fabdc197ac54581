// A follower inherits a hard `ulimit -t`, and may be the first to reach it. The
// process then ends as the limit would end it. That is no alarm.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %cc -pthread %s -o fast && %cc -pthread -DSLOW %s -o slow
// DEFINE: %{pair} = mvx-run --variant ./fast --variant ./slow --
//
// RUN: %exits 137 prlimit --cpu=1 %{pair} work 2>&1 | FileCheck %s
// RUN: %exits 137 prlimit --cpu=1 %{pair} thread 2>&1 | FileCheck %s
// CHECK: mvx: variant 1 (./slow): reached the limit on processor time
// CHECK-NOT: alarm
//
// The limit is each process's own, so a parent lives on.
// RUN: prlimit --cpu=1 %{pair} child 2>&1 | \
// RUN:   FileCheck %s --check-prefixes=CHECK,PARENT
// PARENT: the child ended with signal 9
//
// It does not hide an error.
// RUN: %exits 86 prlimit --cpu=1 %{pair} crash

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef SLOW
enum { Steps = 10000000 };
#else
enum { Steps = 1 };
#endif

static void compute(void) {
  for (volatile int Step = 0; Step != Steps; ++Step)
    continue;
}

static void *work(void *Unused) {
  while (write(STDOUT_FILENO, "", 0) == 0)
    compute();
  return Unused;
}

int main(int Argc, char **Argv) {
  const char *Mode = Argv[Argc - 1];
  if (strcmp(Mode, "thread") == 0) {
    pthread_t Thread;
    pthread_create(&Thread, NULL, work, NULL);
    pthread_join(Thread, NULL);
  } else if (strcmp(Mode, "child") == 0 && fork() != 0) {
    int Status;
    wait(&Status);
    printf("the child ended with signal %d\n", WTERMSIG(Status));
  } else if (strcmp(Mode, "crash") == 0) {
    while (Steps != 1)
      compute();
    __builtin_trap();
  } else {
    work(NULL);
  }
}
