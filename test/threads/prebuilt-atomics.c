// The atomic instructions of a library that mvx-cc did not build lose no update
// beside a native process, and still work on private memory.
//
// LOCKSTEP: own
// RUN: clang -O1 -shared -fPIC -DLIBRARY %s -o %t.64.so
// RUN: env PEER=1 WAYS='stock asan' %every-way %s %t -DPATH='"%t.data"' %t.64.so
// RUN: clang -O1 -shared -fPIC -DLIBRARY -m32 %s -o %t.32.so
// RUN: env PEER=1 WAYS=stock32 %every-way %s %t -DPATH='"%t.data"' %t.32.so

#include "../monitor/Inputs/check.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#ifndef PATH
#define PATH "data"
#endif

struct Counters {
  unsigned added, swapped, lock, guarded, plain;
};

void bump(struct Counters *all);

#ifdef LIBRARY
void bump(struct Counters *all) {
  __atomic_fetch_add(&all->added, 1, __ATOMIC_RELAXED);
  for (unsigned seen = all->swapped;
       !__atomic_compare_exchange_n(&all->swapped, &seen, seen + 1, 0,
                                    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);)
    continue;
  while (__atomic_exchange_n(&all->lock, 1, __ATOMIC_ACQUIRE))
    usleep(10);
  ++all->guarded;
  __atomic_store_n(&all->lock, 0, __ATOMIC_SEQ_CST);
}
#else
enum { Rounds = 200 };

static void expectCount(const struct Counters *all, unsigned count) {
  EXPECT(all->added == count && all->swapped == count && all->guarded == count);
}

int main(int argc, char **argv) {
  int file = open(PATH, O_RDWR | O_CREAT | (argc > 1 ? O_TRUNC : 0), 0600);
  EXPECT(ftruncate(file, sizeof(struct Counters)) == 0);
  struct Counters *shared =
      mmap(0, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (argc == 1) {
    struct Counters own = {0};
    for (int round = 0; round != Rounds; ++round) {
      ++shared->plain; // So the page is open for what follows.
      bump(shared);
      for (int i = 0; i != round % 8; ++i)
        bump(&own);
    }
    expectCount(&own, Rounds / 8 * 28);
    return 0;
  }

  if (!fork())
    return execvp(argv[1], argv + 1);
  unsigned ours = 0;
  int status;
  for (; !waitpid(-1, &status, WNOHANG); usleep(200), ++ours)
    bump(shared);
  EXPECT(status == 0 && shared->plain == Rounds);
  expectCount(shared, ours + Rounds);
  puts("passed");
}
#endif
