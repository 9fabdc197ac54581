// However a process ends, its stores to a shared file stay, and none is torn.
//
// LOCKSTEP: own
// RUN: %every-way %s %t

#include "../monitor/Inputs/check.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

enum Ending { Trap, Abort, Terminated, Killed, BesideThread, Endings };

static const char Record[] = "a whole record";
// Both halves of each multiple are equal, which a torn word's are not.
static const uintptr_t Step = 0x10001;

static struct Data {
  char record[sizeof Record];
  volatile uintptr_t word;
} *data;

static void *count(void *unused) {
  for (uintptr_t i = 0;; ++i)
    data->word = (i % 0xffff + 1) * Step;
}

static void awaitWork(pid_t child) {
  clockid_t clock;
  struct timespec used = {0};
  EXPECT(clock_getcpuclockid(child, &clock) == 0);
  while (!used.tv_sec && used.tv_nsec < 60000000)
    EXPECT(usleep(1000) == 0 && clock_gettime(clock, &used) == 0);
}

static void runChild(enum Ending how, int file, int order) {
  data = mmap(0, sizeof *data, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  memcpy(data->record, Record, sizeof Record);
  if (how == Trap)
    __builtin_trap();
  if (how == Abort)
    abort();
  if (how != BesideThread)
    count(0);
  pthread_t thread;
  char byte;
  pthread_create(&thread, 0, count, 0);
  _exit(read(order, &byte, 1) != 1);
}

int main(void) {
  for (enum Ending how = Trap; how != Endings; ++how) {
    int file = fileno(tmpfile()), order[2], status;
    EXPECT(ftruncate(file, sizeof *data) == 0 && pipe(order) == 0);
    pid_t child = fork();
    if (!child)
      runChild(how, file, order[0]);
    if (how >= Terminated)
      awaitWork(child);
    if (how == BesideThread)
      EXPECT(write(order[1], "", 1) == 1);
    else if (how >= Terminated)
      kill(child, how == Killed ? SIGKILL : SIGTERM);
    EXPECT(waitpid(child, &status, 0) == child);
    const int signals[] = {SIGILL, SIGABRT, SIGTERM, SIGKILL, 0};
    EXPECT((status & 0xff7f) == signals[how]);

    struct Data left;
    EXPECT(pread(file, &left, sizeof left, 0) == sizeof left);
    EXPECT(strcmp(left.record, Record) == 0);
    EXPECT(left.word % Step == 0 && (left.word != 0) == (how >= Terminated));
  }
  puts("passed");
}
