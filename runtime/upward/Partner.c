//===- Partner.c - Thread-local storage of equal size in both variants ----===//
//
// glibc puts a thread's descriptor after its thread-local storage. For equal
// addresses, the downward variant therefore has as much as the runtime takes in
// the upward one. Both have so much that the loader gives the first thread's a
// mapping of its own: see runtime/monitor/local/layout/CommonZone.cpp.
//
//===----------------------------------------------------------------------===//

#include "runtime/upward/Runtime.h"

#ifdef MVX_FOR_DOWNWARD
#define RUNTIMES_SIZE sizeof(struct Thread)
#else
#define RUNTIMES_SIZE 0
#endif

__attribute__((used, retain)) static __thread uint64_t
    padding[(RUNTIMES_SIZE + 4352) / sizeof(uint64_t)];
