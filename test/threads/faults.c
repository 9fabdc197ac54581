// Atomic operations stay atomic and ordered after one of them has faulted,
// whether the handler jumps away or returns.
//
// LOCKSTEP: own
// RUN: env WAYS='asan stack32' %every-way %s %t

#include "Inputs/race.h"

#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { Laps = 100, PageSize = 4096 };

static sigjmp_buf back;
static atomic_int *guarded, faults;

static atomic_int *map(int access, int flags, int fd) {
  void *start = mmap(0, PageSize, access, flags, fd, 0);
  EXPECT(start != MAP_FAILED);
  return start;
}

static void jump(int number) { siglongjmp(back, 1); }

static void allow(int number) {
  ++faults;
  // NOLINTNEXTLINE(bugprone-signal-handler): it is a plain system call.
  mprotect(guarded, PageSize, PROT_READ | PROT_WRITE);
  // The operation is then repeated on a page that is in use.
  if (faults % 4 == 1)
    ((volatile char *)guarded)[PageSize - 1] = 1;
}

static void faultAndJump(atomic_int *word) {
  signal(SIGSEGV, jump);
  signal(SIGBUS, jump);
  if (!sigsetjmp(back, 1)) {
    ++*word;
    EXPECT(!"the operation faults");
  }
}

static void faultAndReturn(atomic_int *word) {
  guarded = word;
  signal(SIGSEGV, allow);
  EXPECT(!mprotect(word, PageSize, PROT_READ));
  ++*word;
}

static void count(long who) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  for (int i = 0; i < Laps; ++i, dawdle()) {
    pthread_mutex_lock(&mutex);
    note(who);
    pthread_mutex_unlock(&mutex);
  }
}

int main(void) {
  atomic_int *total =
      map(PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
  atomic_int *own = map(PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  atomic_int *beyondEnd =
      map(PROT_READ | PROT_WRITE, MAP_SHARED, memfd_create("empty", 0));
  pid_t child = fork();
  faultAndJump(own);
  faultAndJump(beyondEnd);
  for (int i = 0; i < Laps; ++i) {
    ++*total;
    faultAndReturn(i % 2 ? own : total);
  }
  EXPECT(*own == Laps / 2 && faults == Laps);
  if (!child)
    _exit(0);
  int status;
  EXPECT(wait(&status) == child && !status && *total == 3 * Laps);
  faultAndJump(beyondEnd);
  EXPECT(RACE(count) == Racers * Laps);
  puts("passed");
}
