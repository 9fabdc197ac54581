//===- Once.c - pthread_once, and C++'s local statics ---------------------===//

#include "runtime/order/glibc/Library.h"

#include <stdlib.h>

/// While it is being done, the word also holds the fork generation: in a child,
/// the thread that was at it is gone.
enum { NotDone, BeingDone, Done, GenerationShift = 2 };

/// Returns true if the caller is to do it.
static bool claim(unsigned *word) {
  unsigned mine = forkGeneration << GenerationShift | BeingDone;
  for (unsigned seen; (seen = load(word)) != Done;) {
    if (seen == mine && !isThreaded)
      abort(); // The initialisation needs itself.
    if (seen == mine)
      await(word, seen, FutexPrivate, 0);
    else if (replace(word, seen, mine) == seen)
      return true;
  }
  return false;
}

static void settle(unsigned *word, unsigned outcome) {
  exchange(word, outcome);
  if (isThreaded)
    __mvx_order_wake(word, INT_MAX, FutexPrivate);
}

static void giveUp(void *word) { settle(word, NotDone); }

EXPORT int pthread_once(pthread_once_t *once, void (*function)(void)) {
  if (claim((unsigned *)once)) {
    callGuarded(function, (long[MaxArguments]){0}, giveUp, once);
    settle((unsigned *)once, Done);
  }
  return 0;
}

ALIAS(__pthread_once, pthread_once);

// The compiler's code skips these calls if the first byte is set. That test
// need not have been compiled with ordering, so among threads the byte stays
// clear.
struct StaticsGuard {
  unsigned char isDone;
  unsigned word;
};

EXPORT int __cxa_guard_acquire(struct StaticsGuard *guard) {
  return !guard->isDone && claim(&guard->word);
}

EXPORT void __cxa_guard_release(struct StaticsGuard *guard) {
  if (!isThreaded)
    guard->isDone = 1;
  settle(&guard->word, Done);
}

EXPORT void __cxa_guard_abort(struct StaticsGuard *guard) {
  giveUp(&guard->word);
}
