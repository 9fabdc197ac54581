//===- Libraries.c - Libraries whose threads only turns can order ---------===//

#include "runtime/order/glibc/Library.h"

#include <sched.h>
#include <stdlib.h>

/// A symbol of each library that synchronises by atomic instructions of its
/// own, or that polls a plain flag while it computes. The monitor finds others
/// when they first sleep.
static const char *const symbols[] = {
    "GOMP_parallel",              // libgomp, and LLVM's OpenMP runtime
    "g_mutex_lock",               // GLib
    "PyEval_SaveThread",          // CPython
    "rb_thread_call_without_gvl", // Ruby
};

void noteLibraries(void) {
  for (size_t i = 0; i < sizeof symbols / sizeof *symbols; ++i)
    if (!__mvx_process->keeps_turns && isDefined(symbols[i]))
      __mvx_process->keeps_turns = 1;
}

/// libgomp spins for milliseconds before it sleeps. In its turn it would do so
/// in vain, at every barrier.
EXPORT char *getenv(const char *name) {
  char *value = NEXT(getenv)(name);
  if (!value && __mvx_process->turn_call && isSame(name, "GOMP_SPINCOUNT"))
    return "0";
  return value;
}

/// The wait never begins, since the word differs. But the variants meet at it,
/// and queue for a new turn.
EXPORT int sched_yield(void) {
  static const int zero;
  if (__mvx_process->has_turns && __mvx_order_applies())
    __mvx_syscall(CallFutex, (long)&zero, FutexWait | FutexPrivate, 1, 0,
                  MVX_FUTEX_YIELD, 0);
  return NEXT(sched_yield)();
}
