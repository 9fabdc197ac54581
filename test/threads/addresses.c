// Threads of one sanitizer's variants get equal addresses, however they race.
//
// LOCKSTEP: own
// RUN: env WAYS="asan msan ubsan" %every-way %s %t
// RUN: env ASAN_OPTIONS=quarantine_size_mb=1:thread_local_quarantine_size_kb=16 \
// RUN:   timeout 100 %t.asan | grep -x passed

// Variants that allocate differently give up the order, and go on.
// RUN: timeout 60 %t.asan more | grep -x passed
// RUN: timeout 60 %t.ubsan fewer | grep -x passed
// RUN: timeout 60 mvx-run --trace=%t.trace -- %t.msan skipped | grep -x passed
// RUN: grep 'addresses may differ from now on' %t.trace

#include "Inputs/race.h"

#include "../../runtime/abi/agent.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static unsigned mix(unsigned sum, const void *address) {
  return sum * 31 + (unsigned)((uintptr_t)address % 0xfffffffb);
}

static void report(unsigned sum) {
  pthread_mutex_lock(&mutex);
  note(sum);
  pthread_mutex_unlock(&mutex);
}

/// More than a ring holds, with no lock of the program's in between.
static void allocate(long who) {
  unsigned sum = 0;
  void *kept[16] = {0};
  for (unsigned i = 0; i < 6000; ++i) {
    free(kept[i % 16]);
    kept[i % 16] = malloc(i % 500 ? i * (who + 7) % 900 + 1 : 300000);
    sum = mix(sum, kept[i % 16]);
    dawdle();
  }
  report(sum);
}

static void handOver(long who) {
  static void *slots[8];
  for (unsigned i = 0; i < 500; ++i) {
    void *block = calloc(1, 40 + i % 3 * 1000);
    pthread_mutex_lock(&mutex);
    void *other = slots[i % 8];
    slots[i % 8] = block;
    note(mix(0, block));
    pthread_mutex_unlock(&mutex);
    free(realloc(other, 5000));
  }
}

static void mapPages(long who) {
  unsigned sum = 0;
  for (size_t i = 1; i < 100; ++i) {
    size_t size = (i % 7 + who + 1) << 12;
    char *pages = mmap(0, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pages = mremap(pages, size, 2 * size, MREMAP_MAYMOVE);
    EXPECT(pages != MAP_FAILED);
    sum = mix(sum, pages);
    dawdle();
    if (i % 5)
      munmap(pages, 2 * size);
  }
  report(sum);
}

static void *introduce(void *barrier) {
  static __thread int own;
  void *block = malloc(100);
  unsigned sum = mix(mix(mix(0, (void *)pthread_self()), &own), block);
#if __has_feature(address_sanitizer)
  sum = mix(sum, &barrier);
#endif
  report(sum);
  free(block);
  pthread_barrier_wait(barrier);
  dawdle();
  return 0;
}

/// Stacks and caches come back while others want new ones.
static void makeThreads(long who) {
  static pthread_barrier_t barriers[Racers];
  pthread_barrier_init(&barriers[who], 0, 2);
  for (unsigned i = 0; i < 6; ++i) {
    pthread_t thread;
    EXPECT(!pthread_create(&thread, 0, introduce, &barriers[who]));
    pthread_barrier_wait(&barriers[who]);
    dawdle();
    EXPECT(!(i % 3 ? pthread_detach(thread) : pthread_join(thread, 0)));
  }
}

static void forkBeside(long who) {
  if (who) {
    allocate(who);
  } else if (!fork()) {
    dprintf(1, "child %p %p\n", malloc(100), malloc(1 << 20));
    _exit(0);
  } else {
    int status;
    EXPECT(wait(&status) > 0 && status == 0);
  }
}

static int leads(void) {
  return ((struct mvx_process *)getauxval(MVX_AT_PROCESS))->variant == 0;
}

/// A volatile store would be an ordered operation.
static void allocateByte(void) { __asm__ volatile("" : : "r"(malloc(1))); }

static int leaderHasExtra;

static void allocateOnce(long who) {
  if (leads() == leaderHasExtra && who == 1)
    allocateByte();
  pthread_barrier_wait(&startingLine);
  allocateByte();
}

/// The follower's first thread goes to a call without its allocation, while the
/// second waits to come after that.
static void skipAllocation(long who) {
  if (who == 0 && leads())
    allocateByte();
  pthread_barrier_wait(&startingLine);
  if (who == 1)
    allocateByte();
  pthread_barrier_wait(&startingLine);
}

int main(int argc, char **argv) {
  if (argc == 1) {
    RACE(allocate);
    RACE(handOver);
    RACE(mapPages);
    RACE(makeThreads);
    RACE(forkBeside);
  } else if (!strcmp(argv[1], "skipped")) {
    RACE(skipAllocation);
  } else {
    leaderHasExtra = !strcmp(argv[1], "fewer");
    RACE(allocateOnce);
  }
  puts("passed");
}
