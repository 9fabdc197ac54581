// Threads that race for something, and a digest of who won when.
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define EXPECT(condition)                                                      \
  ((condition)                                                                 \
       ? (void)0                                                               \
       : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

enum { Racers = 4 };

static unsigned digest, notes;

/// The caller holds a lock.
static inline void note(long who) {
  digest = (unsigned)(digest * 31ULL + (unsigned long)who);
  ++notes;
}

/// Makes the variants' schedules differ: a global's address is another in each.
static inline void dawdle(void) {
  static __thread unsigned state;
  state = (unsigned)(state * 1103515245ULL +
                     (((uintptr_t)&state + (uintptr_t)&digest) >> 12) + 1);
  if ((state >> 16) % 64 == 0)
    for (volatile unsigned i = state % 20000; i; i = i - 1)
      ;
}

static inline struct timespec inMicroseconds(clockid_t clock, long count) {
  struct timespec time;
  clock_gettime(clock, &time);
  time.tv_nsec += count * 1000;
  time.tv_sec += time.tv_nsec / 1000000000;
  time.tv_nsec %= 1000000000;
  return time;
}

static pthread_barrier_t startingLine;
static void (*course)(long);

static inline void *racer(void *who) {
  pthread_barrier_wait(&startingLine);
  course((long)who);
  return who;
}

/// Returns how many notes were made.
static inline unsigned race(const char *name, void (*function)(long)) {
  pthread_t threads[Racers];
  course = function;
  digest = notes = 0;
  pthread_barrier_init(&startingLine, 0, Racers);
  for (long i = 0; i < Racers; ++i)
    EXPECT(!pthread_create(&threads[i], 0, racer, (void *)i));
  for (long i = 0; i < Racers; ++i) {
    void *result;
    EXPECT(!pthread_join(threads[i], &result) && result == (void *)i);
  }
  pthread_barrier_destroy(&startingLine);
  printf("%s: %u after %u\n", name, digest, notes);
  fflush(stdout);
  return notes;
}

#define RACE(function) race(#function, function)
