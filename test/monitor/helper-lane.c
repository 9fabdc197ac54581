// A helper's calls do not stop in the monitor, and the addresses that allow this
// are closed to a variant. Each stop would be a voluntary context switch.
//
// REQUIRES: mseal
// RUN: clang -D_GNU_SOURCE %s -o %t.helper && %t.helper count
// RUN: mvx-cc -D_GNU_SOURCE --diversify=layout %s -o %t
// RUN: %t exec %t.helper count
// RUN: %t exec /bin/sh -c 'env %t.helper count'
//
// Only the leader has the lane, so it runs without followers here.
// RUN: clang -D_GNU_SOURCE %s -o %t
// RUN: mvx-run --variant %t -- sealed
// RUN: mvx-run --variant %t -- exec %t sealed

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { Page = 4096, LaneSize = (4 << 20) + Page, Calls = 1000 };

static long switches(void) {
  struct rusage Used;
  getrusage(RUSAGE_SELF, &Used);
  return Used.ru_nvcsw;
}

static void count(void) {
  long Before = switches();
  for (int I = 0; I != Calls; ++I)
    close(open("/dev/null", O_WRONLY));
  assert(switches() - Before < Calls / 10);
  assert(!memcmp((void *)getauxval(AT_BASE), "\177ELF", 4));
}

static char *findLane(void) {
  FILE *Maps = fopen("/proc/self/maps", "re");
  char Line[512], *Start, *End, *Found = NULL;
  while (fgets(Line, sizeof(Line), Maps))
    if (sscanf(Line, "%p-%p", &Start, &End) == 2 && End - Start == LaneSize)
      Found = Start;
  fclose(Maps);
  assert(Found);
  return Found + Page;
}

static void checkSeal(void) {
  char *Lane = findLane();
  int Flags = MAP_PRIVATE | MAP_ANONYMOUS;
  char *Other = mmap(NULL, Page, PROT_READ, Flags, -1, 0);
  assert(munmap(Lane, Page) == -1 && errno == EPERM);
  assert(mprotect(Lane, Page, PROT_READ | PROT_EXEC) == -1);
  assert(mmap(Lane, Page, PROT_READ, Flags | MAP_FIXED, -1, 0) == MAP_FAILED);
  Flags = MREMAP_MAYMOVE | MREMAP_FIXED;
  assert(mremap(Other, Page, Page, Flags, Lane) == MAP_FAILED);
  assert(mremap(Lane, Page, Page, Flags, Other) == MAP_FAILED);
  assert(madvise(Lane, Page, MADV_DONTFORK) == -1);
}

int main(int Argc, char **Argv) {
  if (!strcmp(Argv[1], "exec"))
    return execv(Argv[2], Argv + 2);
  if (!strcmp(Argv[1], "count")) {
    count();
    return 0;
  }
  checkSeal();
  int Status = 0;
  if (fork() == 0)
    checkSeal();
  else
    wait(&Status);
  return Status != 0;
}
