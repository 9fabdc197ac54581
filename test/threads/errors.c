// An error in one thread is reported while others hold locks or wait for them.
//
// LOCKSTEP: own
// RUN: mvx-cc --distribute=asan -O1 %s -o %t
// RUN: %exits 86 timeout 60 %t overflow 2>&1 | FileCheck %s
// RUN: %exits 86 timeout 60 mvx-run --timeout 1 -- %t diverge 2>&1 \
// RUN:   | FileCheck %s --check-prefix=APART
// RUN: mvx-cc --diversify=stack -O1 %s -o %t
// RUN: %exits 139 timeout 60 %t null
//
// CHECK: mvx: alarm: a sanitizer found an error
// CHECK: heap-buffer-overflow
// CHECK-NOT: survived
// APART: mvx: alarm:
// APART-NOT: survived

#include "Inputs/race.h"

#include "../../runtime/abi/agent.h"

#include <stdatomic.h>
#include <sys/auxv.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int *volatile target;
static atomic_int count;
static int diverges;

static void work(long who) {
  const struct mvx_process *process = (void *)getauxval(MVX_AT_PROCESS);
  for (int i = 0; i < 1000; ++i, dawdle()) {
    pthread_mutex_lock(&mutex);
    // The operation's bracket is open when this goes wrong.
    if (who == 1 && i == 500 && !diverges)
      atomic_fetch_add(target, 1);
    // The follower does more operations than the leader.
    if (who == 1 && i == 500 && diverges && process->variant == 1)
      for (;;)
        ++count;
    pthread_mutex_unlock(&mutex);
  }
}

int main(int argc, char **argv) {
  diverges = argv[1][0] == 'd';
  if (argv[1][0] == 'o')
    // NOLINTNEXTLINE(bugprone-misplaced-pointer-arithmetic-in-alloc)
    target = (atomic_int *)malloc(sizeof *target) + 1;
  RACE(work);
  puts("survived");
}
