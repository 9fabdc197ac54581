//===- Allocator.h - Our allocator for ASan ---------------------*- C -*-===//
//
// It finds what the runtime's own finds, in a fraction of the time. It takes
// the ordinary requests, and declines the others: errors, which the runtime
// then reports, and blocks of no bytes.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SUPPORT_ASAN_ALLOCATOR_H
#define MVX_SUPPORT_ASAN_ALLOCATOR_H

#include "runtime/support/Zone.h"
#include "runtime/support/asan/Store.h"

#include <sys/single_threaded.h>

#pragma GCC visibility push(hidden)

enum { KnownCallers = 256, MostHooks = 5 };

struct Cache {
  struct {
    struct Batch *Unused, *Freed;
  } Classes[ClassCount];
  /// Bytes allocated less bytes freed, since they were last added to the total.
  size_t Live;
  /// The thread's number, as it stands in a context.
  uint64_t Thread;
  enum { New, Running, Ending } Stage;
  /// Stacks of two frames, which are the default, and their numbers.
  struct {
    uintptr_t Caller;
    uint32_t Function, Stack;
  } Callers[KnownCallers];
};

// A variant that does not check a memset calls another function of glibc's, for
// which the loader allocates a little more. Equal addresses need the first
// thread's storage to be too large to share a block with that.
_Static_assert(sizeof(struct Cache) > PageSize + 256, "see above");

extern __thread struct Cache __mvx_asan_cache;
extern size_t __mvx_asan_live_bytes;

struct Hooks {
  void (*AfterMalloc)(const volatile void *, size_t);
  void (*BeforeFree)(const volatile void *);
};
extern struct Hooks __mvx_asan_hooks[MostHooks];

/// Gives this thread's chunks back.
void __mvx_asan_flush(void);
/// The pair of numbers that stands for this thread and \p Stack.
uint64_t __mvx_asan_context(const struct Trace *Stack);

#pragma GCC visibility pop

#endif // MVX_SUPPORT_ASAN_ALLOCATOR_H
