// The leader uses a process-shared lock only when all variants ask for that,
// and can write to the object no longer than it must.
//
// RUN: clang -D_GNU_SOURCE -DPLANTED=0 %s -o %t.0
// RUN: clang -D_GNU_SOURCE -DPLANTED=1 %s -o %t.1
// DEFINE: %{run} = mvx-run --variant %t.0 --variant %t.1 -- %t.data
//
// RUN: not %{run} object 2>&1 | FileCheck %s --check-prefixes=CHECK,OBJECT
// RUN: %t.0 %t.data untouched
// RUN: not %{run} operation 2>&1 | FileCheck %s --check-prefixes=CHECK,OPERATION
// RUN: %t.0 %t.data untouched
// CHECK: alarm: the variants disagree on the use of a process-shared lock
// OBJECT-NEXT: variant 0 {{.*}} on offset 0 of {{.*}}.data
// OBJECT-NEXT: variant 1 {{.*}} on offset 40 of {{.*}}.data
// OPERATION-NEXT: variant 0 {{.*}} operation 0
// OPERATION-NEXT: variant 1 {{.*}} operation 1
//
// RUN: not %{run} store 2>&1 | FileCheck %s --check-prefix=STORE
// RUN: %t.0 %t.data untouched
// STORE: alarm: the variants disagree on a store
//
// RUN: %t.0 %t.data watch %{run} hold

#include "Inputs/race.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#ifndef PLANTED
#define PLANTED 0
#endif

enum { Size = 4 * 4096 };

/// How many bytes of the file the process has mapped for writing.
static unsigned long writableBytes(pid_t process, const char *file) {
  char line[4096], *rest;
  snprintf(line, sizeof line, "/proc/%d/maps", process);
  FILE *maps = fopen(line, "r");
  EXPECT(maps);
  unsigned long total = 0;
  while (fgets(line, sizeof line, maps)) {
    unsigned long start = strtoul(line, &rest, 16);
    unsigned long end = strtoul(rest + 1, &rest, 16);
    if (rest[2] == 'w' && strstr(rest, strrchr(file, '/')))
      total += end - start;
  }
  fclose(maps);
  return total;
}

/// Answers the monitored program's reports of what it should be able to write.
static void watch(const char *file, char **command) {
  int ends[2], report[2], count = 0, status;
  EXPECT(!pipe(ends));
  if (!fork()) {
    dup2(ends[1], STDOUT_FILENO);
    execvp(command[0], command);
    _exit(1);
  }
  close(ends[1]);
  for (; read(ends[0], report, sizeof report) > 0; ++count) {
    EXPECT(writableBytes(report[0], file) == (unsigned long)report[1]);
    kill(report[0], SIGUSR1);
  }
  EXPECT(count == 4 && wait(&status) > 0 && status == 0);
}

static void expectWritable(int bytes) {
  sigset_t answer;
  sigemptyset(&answer);
  sigaddset(&answer, SIGUSR1);
  sigprocmask(SIG_BLOCK, &answer, 0);
  int report[] = {getpid(), bytes};
  EXPECT(write(STDOUT_FILENO, report, sizeof report) == sizeof report);
  sigwaitinfo(&answer, 0);
}

static void hold(pthread_mutex_t *plain, pthread_mutex_t *robust) {
  pthread_mutex_lock(plain);
  expectWritable(0);
  pthread_mutex_lock(robust);
  pthread_mutex_unlock(plain);
  expectWritable(4096);
  if (!fork()) {
    expectWritable(0);
    _exit(0);
  }
  wait(0);
  pthread_mutex_unlock(robust);
  expectWritable(0);
}

int main(int argc, char **argv) {
  const char *what = argv[2];
  if (!strcmp(what, "watch")) {
    watch(argv[1], argv + 3);
    return 0;
  }
  int fd = open(argv[1], O_RDWR | O_CREAT, 0600);
  EXPECT(!ftruncate(fd, Size));
  pthread_mutex_t *mutexes =
      mmap(0, Size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (!strcmp(what, "untouched"))
    return pthread_mutex_trylock(&mutexes[0]) ||
           pthread_mutex_trylock(&mutexes[1]);

  pthread_mutexattr_t how;
  pthread_mutexattr_init(&how);
  pthread_mutexattr_setpshared(&how, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(&mutexes[0], &how);
  pthread_mutexattr_setrobust(&how, !strcmp(what, "hold"));
  pthread_mutex_init(&mutexes[1], &how);
  EXPECT(!fsync(fd));

  if (!strcmp(what, "hold"))
    hold(&mutexes[0], &mutexes[1]);
  else if (!strcmp(what, "object"))
    pthread_mutex_lock(&mutexes[PLANTED]);
  else if (!strcmp(what, "operation"))
    (PLANTED ? pthread_mutex_unlock : pthread_mutex_lock)(mutexes);
  else {
    ((volatile char *)mutexes)[Size - 1] = PLANTED + 1;
    pthread_mutex_lock(mutexes);
  }
}
