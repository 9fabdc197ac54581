// All variants get the same clocks, random bytes and identity. Each value is
// printed, so one that differed would be an alarm.
//
// RUN: %cc %s -o %t && %pair | FileCheck %s
// RUN: %cc -m32 %s -o %t && %pair | FileCheck %s
// RUN: %cc -static %s -o %t && %pair | FileCheck %s
// RUN: %cc -fsanitize=address %s -o %t.asan
// RUN: %cc -fsanitize=memory %s -o %t.msan
// RUN: %cc -fsanitize=undefined %s -o %t.ubsan
// RUN: mvx-run --variant %t.ubsan --variant %t.asan --variant %t.msan \
// RUN:   | FileCheck %s
//
// The bytes are fresh in each run.
// RUN: %pair | grep AT_RANDOM > %t.first
// RUN: %pair | grep AT_RANDOM | not cmp -s - %t.first

#include "Inputs/check.h"

#include <pthread.h>
#include <setjmp.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <time.h>

int main(void) {
  struct timespec Now;
  struct timeval Day;
  struct rusage Usage;
  struct tms Times;
  struct sysinfo System;
  unsigned Processor;
  EXPECT(clock_gettime(CLOCK_MONOTONIC, &Now) == 0 && sysinfo(&System) == 0);
  EXPECT(gettimeofday(&Day, NULL) == 0 && getrusage(RUSAGE_SELF, &Usage) == 0);
  // CHECK: clocks {{[0-9]+}}
  printf("clocks %ld %ld %ld %ld %ld %ld %lu\n", Now.tv_nsec, Day.tv_usec,
         time(NULL), clock(), times(&Times), Usage.ru_minflt, System.freeram);
  // CHECK: counter {{[1-9][0-9]+}}
  printf("counter %llu %llu\n", __builtin_ia32_rdtsc(),
         __builtin_ia32_rdtscp(&Processor));

  uint64_t Random;
  EXPECT(getrandom(&Random, sizeof(Random), GRND_NONBLOCK) == sizeof(Random));
  printf("random %llx %x\n", (unsigned long long)Random, arc4random());
  memcpy(&Random, (void *)getauxval(AT_RANDOM), sizeof(Random));
  // CHECK: AT_RANDOM
  printf("AT_RANDOM %llx\n", (unsigned long long)Random);
  // CHECK: ids [[PID:[0-9]+]] [[PID]]
  printf("ids %d %d %d %s\n", getpid(), gettid(), getppid(),
         (char *)getauxval(AT_EXECFN));
  EXPECT_ERROR(wait(NULL), ECHILD);
  struct rlimit Core;
  EXPECT(getrlimit(RLIMIT_CORE, &Core) == 0);
  printf("core %lu\n", Core.rlim_cur);

  // This reads /proc/self/maps, and must find the variant's own stack.
  pthread_attr_t Attributes;
  EXPECT(pthread_getattr_np(pthread_self(), &Attributes) == 0);

  // Allocators and longjmp make sanitizers read clocks and signal stacks.
  jmp_buf Here;
  for (size_t Size = 1; Size < 1 << 22; Size *= 2) {
    void *volatile Block = malloc(Size);
    free(Block);
    if (!setjmp(Here))
      longjmp(Here, 1);
    EXPECT(clock_gettime(CLOCK_MONOTONIC, &Now) == 0);
    printf("%ld\n", Now.tv_nsec);
  }
  // CHECK: done
  puts("done");
}
