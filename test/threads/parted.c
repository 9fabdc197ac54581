// Variants that wait for each other are reported, without the usual patience
// of 30 s: see the limit below. A thread that only computes is waited for.
//
// RUN: clang -pthread %s -o %t
// RUN: not timeout 20 mvx-run --variant %t --variant %t -- 2>&1 | FileCheck %s
// RUN: env MVX_OPTIONS="$MVX_OPTIONS --threads=parallel" \
// RUN:   not timeout 20 mvx-run --variant %t --variant %t -- 2>&1 | FileCheck %s
// CHECK: computed
// CHECK: variant 1 {{.*}}did not arrive

#include "Inputs/race.h"

#include <sys/auxv.h>

static int isFollower;
static pthread_mutex_t mutex;

static void *compute(void *unused) {
  for (volatile long i = 0; isFollower && i < 300000000; i = i + 1)
    ;
  return 0;
}

int main(void) {
  isFollower = ((int *)getauxval(0x6d7678))[1];
  pthread_t thread;
  EXPECT(!pthread_create(&thread, 0, compute, 0) && !pthread_join(thread, 0));
  EXPECT(write(1, "computed\n", 9) == 9);
  if (isFollower)
    pthread_mutex_lock(&mutex);
  puts("parted");
}
