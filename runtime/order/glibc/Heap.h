//===- Heap.h - Threads use the heap in the leader's order ----------------===//
//
// Allocators give equal addresses only if they get their requests in one order.
// This is not the order of locks, in which a difference is an alarm. A correct
// program may allocate otherwise in each variant: in a prebuilt library that
// has atomic operations, or under a lock of glibc's. So this order has a ring
// of its own, and is given up when it cannot be followed. From then on the
// variants' addresses may differ, which matters only if the program shows them.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ORDER_GLIBC_HEAP_H
#define MVX_ORDER_GLIBC_HEAP_H

#include "runtime/abi/addresses.h"
#include "runtime/order/glibc/Library.h"

#pragma GCC visibility push(hidden)

extern struct mvx_heap_calls heapCalls;

/// Called before a thread is made. It does nothing if addresses differ anyway.
void orderHeap(void);

/// No ordered operation may come between these, nor a call that can block.
void enterHeap(enum mvx_heap_use use);
void leaveHeap(void);

/// For a thread that ends. glibc and a sanitizer take its caches and its stack
/// back where no code of ours runs, so it has the heap until it is gone.
void enterHeapForGood(void);
/// Waits until a thread that has done so is gone.
void awaitDeath(pthread_t thread);

/// For the child of a fork that was made between enterHeap() and leaveHeap().
void forgetHeapOrder(void);

#pragma GCC visibility pop

#endif
