// Atomic operations in code that mvx-cc has compiled. The variants also run
// alone, with no monitor and no library.
//
// LOCKSTEP: own
// RUN: env WAYS='asan32 mixed stack stack32' %every-way %s %t -latomic
// RUN: rm -rf %t.dir && mvx-inspect --extract %t.dir %t.mixed
// RUN: %t.dir/variant1 | FileCheck %s
// CHECK: passed

#include "Inputs/race.h"

#include <stdatomic.h>
#include <sys/syscall.h>

enum { Laps = 5000, Total = Racers * Laps };

static atomic_uint counter, mixture;

static void mix(unsigned value) {
  unsigned seen = mixture;
  while (!atomic_compare_exchange_weak(&mixture, &seen,
                                       (unsigned)(seen * 31ULL + value)))
    ;
}

static void tickets(long who) {
  for (int i = 0; i < Laps; ++i, dawdle())
    mix(atomic_fetch_add_explicit(&counter, 1, memory_order_relaxed) + who);
  printf("%u\n", mixture);
}

/// Even the number of turns round a loop is the same.
static void spinLoop(long who) {
  static atomic_flag taken;
  long turns = 0;
  for (int i = 0; i < Laps / 10; ++i, dawdle()) {
    for (; atomic_flag_test_and_set(&taken); ++turns)
      ;
    note(who + turns);
    atomic_thread_fence(memory_order_seq_cst);
    atomic_flag_clear(&taken);
  }
}

static void assembly(long who) {
  static int word, count;
  for (int i = 0; i < Laps / 10; ++i, dawdle()) {
    int ticket = 1, taken = 1;
    __asm__ volatile("lock; xaddl %0, %1" : "+r"(ticket), "+m"(count));
    // NOLINTNEXTLINE(bugprone-infinite-loop)
    while (taken)
      __asm__ volatile("xchgl %0, %1" : "+r"(taken), "+m"(word) : : "memory");
    note(who + ticket);
    __asm__ volatile("xchgl %0, (%1)" : "+r"(taken) : "r"(&word) : "memory");
  }
}

/// A lock on a futex of the program's own, with results that depend on timing.
static void futexes(long who) {
  enum { WaitPrivate = 128, WakePrivate = 129 };
  static atomic_int word;
  for (int i = 0; i < 20; ++i) {
    long results = 0;
    while (atomic_exchange(&word, 1))
      results += syscall(SYS_futex, &word, WaitPrivate, 1, 0, 0, 0) + 2;
    note(who + results);
    usleep(1);
    word = 0;
    mix(syscall(SYS_futex, &word, WakePrivate, 1, 0, 0, 0));
  }
}

int main(void) {
  errno = 0;
  EXPECT(counter == 0 && errno == 0);
  RACE(tickets);
  EXPECT(counter == Total);
  EXPECT(RACE(spinLoop) == Total / 10);
  EXPECT(RACE(assembly) == Total / 10);
  EXPECT(RACE(futexes) == Racers * 20);
  printf("%u\npassed\n", mixture);
}
