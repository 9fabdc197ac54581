// The C library's own locks: streams, generators, and what it does at first use.
//
// LOCKSTEP: own
// RUN: %every-way %s %t

#include "Inputs/race.h"

#include <err.h>
#include <error.h>
#include <pwd.h>
#include <string.h>

enum { Laps = 100 };

static FILE *input, *sink;

static void printing(long who) {
  for (int i = 0; i < Laps; ++i, dawdle()) {
    printf("%ld %d %.1f %d %d %d %d %d %d\n", who, i, 0.5, 1, 2, 3, 4, 5, 6);
    putchar((int)('a' + who));
    fputs("\n", stdout);
    int failed = ftrylockfile(stdout);
    if (failed)
      flockfile(stdout);
    fprintf(stdout, "%d", failed != 0);
    dawdle();
    fwrite("\n", 1, 1, stdout);
    funlockfile(stdout);
  }
}

static void reading(long who) {
  unsigned sum = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
  for (int number; fscanf(input, "%d", &number) == 1; dawdle())
    sum += number;
  printf("%ld read %u\n", who, sum);
}

static void flushing(long who) {
  for (int i = 0; i < 4; ++i) {
    FILE *own = fopen("/dev/null", "w");
    fprintf(own, "%ld", who);
    fprintf(sink, "%ld", who);
    EXPECT(!fflush(0));
    fprintf(own, "%d", i);
    EXPECT(!fclose(own));
  }
  warnx("%ld warns", who);
  error(0, 0, "%ld errs", who);
}

static void drawing(long who) {
  unsigned long long sum = 0;
  for (int i = 0; i < Laps; ++i, dawdle())
    sum += (unsigned long long)rand() + random();
  printf("%ld drew %llu\n", who, sum);
}

static int compare(const void *left, const void *right) {
  return *(const int *)left - *(const int *)right;
}

static void firstUses(long who) {
  dawdle();
  time_t day = 86400 * 200;
  struct tm parts;
  EXPECT(localtime_r(&day, &parts)->tm_year == 70);
  char text[1024];
  struct passwd entry, *found;
  EXPECT(!getpwuid_r(0, &entry, text, sizeof text, &found));
  int numbers[1000] = {0};
  qsort(numbers, 1000, sizeof *numbers, compare);
  // This grows the thread's heap, and shrinks it again.
  char *volatile blocks[20];
  for (int i = 0; i < 20; ++i)
    blocks[i] = memset(malloc(100000), 1, 100000);
  for (int i = 20; i--;)
    free(blocks[i]);
}

static void *allocate(void *barrier) {
  void *volatile block = malloc(1);
  pthread_barrier_wait(barrier);
  free(block);
  return 0;
}

/// More threads than malloc gives arenas without a second thought.
static void crowd(void) {
  enum { Count = 12 };
  pthread_t threads[Count];
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, 0, Count);
  for (int i = 0; i < Count; ++i)
    pthread_create(&threads[i], 0, allocate, &barrier);
  for (int i = 0; i < Count; ++i)
    pthread_join(threads[i], 0);
}

static void *printForEver(void *unused) {
  for (;; dawdle())
    fputs("on and on\n", sink);
}

int main(void) {
  sink = fopen("/dev/null", "w");
  input = tmpfile();
  for (int i = 0; i < 1000; ++i)
    fprintf(input, "%d\n", i);
  // NOLINTNEXTLINE(bugprone-unsafe-functions)
  rewind(input);

  RACE(printing);
  RACE(reading);
  RACE(flushing);
  RACE(drawing);
  RACE(firstUses);
  crowd();

  // The last flush finds the same in every variant's buffer.
  pthread_t thread;
  pthread_create(&thread, 0, printForEver, 0);
  usleep(2000);
  puts("passed");
}
