// An alarm can end one process, or only the followers.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %mvx_cc --diversify=layout -pthread %s -o layout
// RUN: %mvx_cc --distribute=asan -pthread %s -o asan
// RUN: %mvx_cc --diversify=stack,layout -m32 -pthread %s -o stack
//
// The master replaces each worker, and another goes on all the while.
// DEFINE: %{process} = mvx-run --on-alarm=process --report=report
// RUN: %{process} ./layout master print 2> log | FileCheck %s
// RUN: grep -c 'stopped the variants of this process' log | grep -x 3
// RUN: grep -c '"action": "process"' report | grep -x 3
// RUN: %{process} ./layout master store 2> log | FileCheck %s
// RUN: %{process} ./stack master thread 2> log | FileCheck %s
// RUN: %{process} ./asan master overflow 2> log | FileCheck %s
// CHECK-COUNT-3: worker: signal 11
// CHECK-NEXT: served 3, stored 0
//
// A parent outside the program gets the usual status.
// RUN: %exits 86 %{process} ./layout alone print 2> log
//
// DEFINE: %{continue} = mvx-run --on-alarm=continue --report=report
// DEFINE: %{off} = 2> log | FileCheck %s --check-prefix=OFF && \
// DEFINE:   grep -c 'PROTECTION IS OFF' log | grep -x 1
// RUN: %{continue} ./layout master print %{off}
// RUN: grep '"action": "continue"' report
// RUN: %{continue} ./layout master store %{off}
// RUN: %{continue} ./layout master thread %{off}
// RUN: %{continue} ./layout master query %{off}
// RUN: %{continue} ./stack master thread %{off}
// RUN: %{continue} ./asan master thread %{off}
// RUN: %{continue} ./asan master exec %{off}
// OFF-COUNT-3: worker: status 0
// OFF: served 3
//
// A leader that has found the error itself cannot go on.
// RUN: %exits 86 %{continue} ./asan alone everywhere 2>&1 | not grep PROTECTION

#include "../monitor/Inputs/check.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { Rounds = 3, Operations = 30000 };

static struct {
  int Served;
  unsigned char Stored;
} *Shared;
static int Null, Count;
static pthread_mutex_t Lock = PTHREAD_MUTEX_INITIALIZER;

static void printAddress(void) { dprintf(Null, "%p\n", (void *)&Count); }

/// More than fits in the rings between the leader and the followers.
static void *count(void *Prints) {
  for (int I = 0; I != Operations; ++I) {
    if (Prints && I == 100)
      printAddress();
    pthread_mutex_lock(&Lock);
    ++Count;
    pthread_mutex_unlock(&Lock);
    void *volatile Block = malloc(1);
    free(Block);
  }
  return NULL;
}

static void misbehave(const char *How, const char *Self) {
  volatile char *Block = malloc(8);
  if (!strcmp(How, "print") || !strcmp(How, "exec"))
    printAddress();
  if (!strcmp(How, "exec"))
    execl(Self, Self, "alone", "thread", NULL);
  if (!strcmp(How, "store"))
    Shared->Stored = (uintptr_t)Block % 251 + 1 + (uintptr_t)&Count % 256;
  if (!strcmp(How, "query"))
    lseek(Null, (long)&Count, SEEK_SET),
        access((char *)Block + 8, (long)&Count);
  if (!strcmp(How, "overflow"))
    Block[8] = 1;
  free((void *)Block);
  if (!strcmp(How, "everywhere"))
    free((void *)Block); // NOLINT(clang-analyzer-unix.Malloc)
  if (!strcmp(How, "thread")) {
    pthread_t Other;
    EXPECT(pthread_create(&Other, NULL, count, &Other) == 0);
    count(NULL);
    EXPECT(pthread_join(Other, NULL) == 0 && Count == 2 * Operations);
  }
  EXPECT(write(Null, "", 1) == 1);
}

int main(int Argc, char **Argv) {
  Null = open("/dev/null", O_WRONLY);
  Shared = mmap(NULL, sizeof(*Shared), PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!strcmp(Argv[1], "alone")) {
    misbehave(Argv[2], Argv[0]);
    return 0;
  }

  int Requests[2], Status;
  EXPECT(pipe(Requests) == 0);
  pid_t Other = fork();
  if (Other == 0) {
    close(Requests[1]);
    for (char Byte; read(Requests[0], &Byte, 1) == 1;)
      ++Shared->Served;
    _exit(0);
  }
  for (int I = 0; I != Rounds; ++I) {
    if (fork() == 0) {
      misbehave(Argv[2], Argv[0]);
      _exit(0);
    }
    EXPECT(wait(&Status) != Other && write(Requests[1], "", 1) == 1);
    dprintf(STDOUT_FILENO, "worker: %s %d\n",
            WIFEXITED(Status) ? "status" : "signal", Status & ~0x80);
  }
  close(Requests[1]);
  EXPECT(wait(&Status) == Other && Status == 0);
  printf("served %d, stored %d\n", Shared->Served, Shared->Stored);
}
