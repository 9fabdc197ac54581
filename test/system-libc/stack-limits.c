// What fits the downward stack fits the upward one, and beyond either is SIGSEGV.
// RUN: %upward -O1 %s -o %t && mvx-cc --diversify=stack --libc=system -O1 %s -o %t.pair
// RUN: ulimit -Ss 8192
// RUN: %t fits && %t.pair fits && %t.pair thread && %t raised
// RUN: %exits 139 %t upward
// RUN: %exits 139 %t downward
// RUN: %exits 7 %t upward handled
// RUN: %exits 7 %t downward handled
// RUN: %t churn
// RUN: ulimit -v 200000 && %exits 139 %t upward

#include "Inputs/both.h"
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>

APART static long recurse(long Depth) {
  return Depth ? (long)opaque(recurse(Depth - 1)) : 0;
}

static void *recurseInThread(void *Depth) {
  return (void *)recurse((long)Depth);
}

// Each level takes far more of glibc's stack than of ours.
static int compare(const void *A, const void *B) {
  static char Shared[2][500];
  qsort(Shared, 2, sizeof Shared[0], compare);
  return 0;
}

static sigjmp_buf Target;
static void handle(int Signal) { siglongjmp(Target, 1); }

static void inThread(size_t Size, long Depth) {
  pthread_attr_t Attributes;
  pthread_attr_init(&Attributes);
  pthread_attr_setstacksize(&Attributes, Size);
  pthread_t Thread;
  EXPECT(!pthread_create(&Thread, &Attributes, recurseInThread, (void *)Depth));
  pthread_join(Thread, NULL);
}

static void overflow(const char *Side) {
  if (!strcmp(Side, "upward"))
    recurse(-1);
  compare(NULL, NULL);
}

int main(int Count, char **Words) {
  if (Count > 2) {
    static char Alternate[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = Alternate, .ss_size = sizeof Alternate}, 0);
    struct sigaction Wanted = {.sa_handler = handle, .sa_flags = SA_ONSTACK};
    sigaction(SIGSEGV, &Wanted, NULL);
    for (volatile int I = 0; I < 3; ++I)
      GUARDED(if (!sigsetjmp(Target, 1)) overflow(Words[1]));
    return 7;
  }
  if (!strcmp(Words[1], "fits")) {
    recurse(500000);
  } else if (!strcmp(Words[1], "thread")) {
    inThread(1 << 20, 60000);
  } else if (!strcmp(Words[1], "raised")) {
    struct rlimit Limit;
    getrlimit(RLIMIT_STACK, &Limit);
    Limit.rlim_cur *= 2;
    if (setrlimit(RLIMIT_STACK, &Limit) == 0)
      recurse(1000000);
  } else if (!strcmp(Words[1], "churn")) {
    // More than a process has mappings, if any were lost.
    for (int I = 0; I < 20000; ++I)
      inThread((16 + I % 64) << 12, 10);
  } else {
    overflow(Words[1]);
  }
  return 0;
}
