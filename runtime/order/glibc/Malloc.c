//===- Malloc.c - glibc's allocator in the leader's order -----------------===//
//
// UBSan leaves malloc to glibc. Until such a program has a second thread, and
// in all other programs, each function here only jumps on.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Heap.h"

#include <malloc.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);

/// Another library's allocator may have locks that are ordered, or may look at
/// its caller.
static bool needsOrder(void) {
  return heapCalls.is_ordered && NEXT(malloc) == NEXT(__libc_malloc);
}

#define IN_ORDER(Result, name, parameters, ...)                                \
  static __typeof__(&name) next_##name;                                        \
  __attribute__((noinline)) static Result slowly_##name parameters {           \
    next_##name = NEXT(name);                                                  \
    if (!needsOrder())                                                         \
      return next_##name(__VA_ARGS__);                                         \
    enterHeap(MVX_HEAP_ALLOCATE);                                              \
    Result result = next_##name(__VA_ARGS__);                                  \
    leaveHeap();                                                               \
    return result;                                                             \
  }                                                                            \
  EXPORT Result name parameters {                                              \
    return next_##name && !heapCalls.is_ordered ? next_##name(__VA_ARGS__)     \
                                                : slowly_##name(__VA_ARGS__);  \
  }

IN_ORDER(void *, malloc, (size_t size), size)
IN_ORDER(void *, calloc, (size_t count, size_t size), count, size)
IN_ORDER(void *, realloc, (void *block, size_t size), block, size)
IN_ORDER(void *, memalign, (size_t unit, size_t size), unit, size)
IN_ORDER(void *, aligned_alloc, (size_t unit, size_t size), unit, size)
IN_ORDER(int, posix_memalign, (void **block, size_t unit, size_t size), block,
         unit, size)
IN_ORDER(void *, valloc, (size_t size), size)
IN_ORDER(void *, pvalloc, (size_t size), size)
IN_ORDER(int, malloc_trim, (size_t spare), spare)

static __typeof__(&free) nextFree;

__attribute__((noinline)) static void freeSlowly(void *block) {
  nextFree = NEXT(free);
  if (!block || !needsOrder()) {
    nextFree(block);
    return;
  }
  enterHeap(MVX_HEAP_FREE);
  nextFree(block);
  leaveHeap();
}

EXPORT void free(void *block) {
  (nextFree && !heapCalls.is_ordered ? nextFree : freeSlowly)(block);
}
