//===- Libraries.c - Libraries whose threads only turns can order ---------===//

#include "runtime/order/glibc/Library.h"

#include <sched.h>
#include <threads.h>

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

EXPORT int sched_yield(void) {
  return __mvx_order_yield() ? NEXT(sched_yield)() : 0;
}

EXPORT void thrd_yield(void) { sched_yield(); }
