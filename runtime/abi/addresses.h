/* How the variants of one sanitizer get equal addresses for their data.
 *
 * The kernel still places whatever nobody asks an address for: images, and the
 * memory of the monitor and of a sanitizer's bookkeeping. What the program can
 * see goes to a zone that is the same in all variants:
 *
 *     the stack, brk            the monitor moves them
 *     the first thread's block  the monitor redirects the loader's mmap
 *     mmap, other threads       the monitor redirects glibc's functions to
 *                               those of the ordering library, named below
 *     a sanitizer's heap        mvx-cc wraps its functions in mvx_heap_calls
 *
 * The same requests in the same order then give the same addresses. */
#ifndef MVX_ABI_ADDRESSES_H
#define MVX_ABI_ADDRESSES_H

#include "agent.h"

#include <stddef.h>

/* Before mmap, munmap and mremap, in the ordering library. */
#define MVX_MAPPING_PREFIX "__mvx_"

/* What a thread is about to do with the heap. */
enum mvx_heap_use {
  MVX_HEAP_ALLOCATE,
  MVX_HEAP_FREE,
  MVX_HEAP_MAPPING,
  MVX_HEAP_THREAD,
  MVX_HEAP_USES
};

struct mvx_heap_calls {
  /* Until this is set, there is no need to call the next two. */
  uint32_t is_ordered;
  /* One thread at a time runs between them, in the leader's order. They nest.
   */
  void (*enter)(enum mvx_heap_use use);
  void (*leave)(void);
  /* For private anonymous memory. An error is a small negative number. */
  long (*map)(size_t size, int access, int flags);
  long (*unmap)(uintptr_t address, size_t size);
};

/* A thread that has waited long for the heap makes the call MVX_MEET_STALLED.
 * Its size argument says what it waits for: */
#define MVX_AWAITS_OWN_VARIANT 0
#define MVX_AWAITS_LEADER 1
#define MVX_AWAITS_ANY_VARIANT 2
/* The result says whether that may still come: */
#define MVX_STALL_MAY_END 0
#define MVX_STALL_IS_STILL 1
#define MVX_STALL_IS_SUSPENDED 2
/* MVX_MEET_PART then sets have_parted in all variants. */

/* Indices into `order` of a thread's area: where the heap's part of that
 * starts, and where the thread tells the monitor this. */
#define MVX_HEAP_SIDE 32
#define MVX_HEAP_NOTICE 40
struct mvx_heap_notice {
  /* During such a wait, the address of a word in the variant, and otherwise 0.
   * The thread can go on once the word no longer holds the value. */
  uint64_t word;
  uint32_t value, unused;
};

#endif /* MVX_ABI_ADDRESSES_H */
