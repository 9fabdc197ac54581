/* rand and random, with the sequences that they have on glibc, so that a seeded
 * program prints the same. The generator is BSD's: each word of a table is the
 * sum of itself and the word a fixed distance before it. */
#include "fork_impl.h"
#include "lock.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

/* The size of the state picks a kind. Kind 0 is a plain linear congruence. */
static const struct {
  unsigned short leastBytes, words, distance;
} kinds[] = {{8, 1, 0}, {32, 7, 3}, {64, 15, 1}, {128, 31, 3}, {256, 63, 1}};
enum { KindCount = sizeof kinds / sizeof kinds[0], DefaultKind = 3 };

/* A state's first word is `position * KindCount + kind`; the table follows. */
static uint32_t defaultState[32] = {DefaultKind};
static uint32_t *state;

static volatile int lock[1];
volatile int *const __random_lockptr = lock;

static uint32_t congruence(uint32_t x) { return x * 1103515245 + 12345; }

static long step(void) {
  unsigned kind = state[0] % KindCount, position = state[0] / KindCount;
  uint32_t *table = state + 1;
  if (kind == 0)
    return table[0] = congruence(table[0]) & INT32_MAX;
  unsigned words = kinds[kind].words, ahead = position + kinds[kind].distance;
  if (ahead >= words)
    ahead -= words;
  state[0] = position + 1 < words ? state[0] + KindCount : kind;
  return (table[ahead] += table[position]) >> 1;
}

static void reseed(uint32_t *newState, unsigned seed) {
  state = newState;
  unsigned kind = state[0] %= KindCount;
  int32_t word = seed ? (int32_t)seed : 1;
  for (unsigned i = 1; i <= kinds[kind].words; ++i) {
    state[i] = word;
    word = (int32_t)(word * 16807LL % INT32_MAX);
    if (word < 0)
      word += INT32_MAX;
  }
  for (unsigned i = 0; kind != 0 && i < 10U * kinds[kind].words; ++i)
    step();
}

/* Takes the lock and returns the current state. */
static uint32_t *acquire(void) {
  LOCK(lock);
  if (!state)
    reseed(defaultState, 1);
  return state;
}

long __random(void) {
  acquire();
  long value = step();
  UNLOCK(lock);
  return value;
}

void __srandom(unsigned seed) {
  reseed(acquire(), seed);
  UNLOCK(lock);
}

static int randomInt(void) { return (int)__random(); }

/* Programs often define some of these names themselves. */
weak_alias(__random, random);
weak_alias(randomInt, rand);
weak_alias(__srandom, srandom);
weak_alias(__srandom, srand);

weak char *initstate(unsigned seed, char *buffer, size_t size) {
  if (size < kinds[0].leastBytes) {
    errno = EINVAL;
    return 0;
  }
  uint32_t *old = acquire(), *fresh = (uint32_t *)buffer;
  for (fresh[0] = KindCount - 1; size < kinds[fresh[0]].leastBytes;)
    --fresh[0];
  reseed(fresh, seed);
  UNLOCK(lock);
  return (char *)old;
}

weak char *setstate(char *buffer) {
  uint32_t *old = acquire();
  state = (uint32_t *)buffer;
  UNLOCK(lock);
  return (char *)old;
}

weak int rand_r(unsigned *seed) {
  int value = 0;
  for (int bits = 11, i = 0; i < 3; ++i, bits = 10) {
    *seed = congruence(*seed);
    value = value << bits | (int)(*seed >> 16 & ((1U << bits) - 1));
  }
  return value;
}
