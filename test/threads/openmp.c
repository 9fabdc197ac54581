// Loops and tasks run on the OpenMP runtimes of LLVM and GCC.
//
// LOCKSTEP: own
// RUN: env WAYS='stock asan' %every-way %s %t -fopenmp
// RUN: gcc -O1 -D_GNU_SOURCE -fopenmp %s -o %t.gcc
// RUN: mvx-run --variant %t.gcc --variant %t.gcc -- | grep passed

#include "../monitor/Inputs/check.h"

#include <cpuid.h>
#include <sched.h>

int omp_get_thread_num(void);

/// That is how libomp and hwloc learn which processors share a core.
static void askEachProcessor(void) {
  cpu_set_t allowed, one;
  EXPECT(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  for (int i = 0; i < CPU_SETSIZE; ++i) {
    if (!CPU_ISSET(i, &allowed))
      continue;
    CPU_ZERO(&one);
    CPU_SET(i, &one);
    EXPECT(sched_setaffinity(0, sizeof one, &one) == 0);
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    printf("processor %d has the ID %u\n", i, b >> 24);
  }
  EXPECT(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
}

static int fibonacci(int n) {
  int left, right;
  if (n < 2)
    return n;
#pragma omp task shared(left)
  left = fibonacci(n - 1);
#pragma omp task shared(right)
  right = fibonacci(n - 2);
#pragma omp taskwait
  return left + right;
}

int main(void) {
  long sum = 0;
  unsigned long history = 0;
  for (int round = 0; round < 10; ++round) {
#pragma omp parallel for reduction(+ : sum) schedule(dynamic) num_threads(4)
    for (int i = 0; i < 100; ++i) {
      sum += i;
      if (i % 10 == 0)
        getppid();
#pragma omp critical
      history = history * 31 + omp_get_thread_num();
    }
  }
  EXPECT(sum == 49500);
  printf("history %lu\n", history);

#pragma omp parallel num_threads(2)
  {
#pragma omp critical
    askEachProcessor();
#pragma omp single
    EXPECT(fibonacci(12) == 144);
  }
  puts("passed");
}
