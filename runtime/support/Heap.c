//===- Heap.c - A sanitizer's heap at equal addresses ---------------------===//
//
// Puts the runtime's heap and ASan's fake stacks in the zone of
// runtime/abi/addresses.h, and makes threads allocate in the leader's order.
// Where the variants' addresses differ, the runtime goes on as usual.
//
//===----------------------------------------------------------------------===//

#include "runtime/support/Zone.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static const struct mvx_heap_calls NoCalls;
const struct mvx_heap_calls *__mvx_heap_calls = &NoCalls;
static const struct mvx_addresses *Zone;

/// The allocator starts with this, before anything is allocated.
static void findZone(void) {
  int Saved = errno;
  const struct mvx_process *Process = (void *)getauxval(MVX_AT_PROCESS);
  errno = Saved;
  if (Process && Process->version == MVX_AGENT_VERSION &&
      Process->addresses.calls) {
    Zone = &Process->addresses;
    __mvx_heap_calls = (const struct mvx_heap_calls *)Zone->calls;
  }
}

static bool equal(const char *A, const char *B) {
  for (; *A && *A == *B; ++A)
    ++B;
  return *A == *B;
}

/// Returns 0 on failure, which the runtime then meets and reports by itself.
uintptr_t __mvx_map_in_zone(uintptr_t Size, int Access, int Flags) {
  long Result = Zone ? __mvx_heap_calls->map(Size, Access, Flags) : 0;
  return Result > 0 ? Result : 0;
}

bool __mvx_unmap_in_zone(uintptr_t Start, uintptr_t Size) {
  return Zone && Start >= Zone->start && Start < Zone->end &&
         __mvx_heap_calls->unmap(Start, Size) == 0;
}

/// The runtime's own tables stay outside, since they grow with its checks.
static uintptr_t mapForProgram(uintptr_t Size, const char *Purpose, int Flags) {
  if (!Purpose ||
      !(equal(Purpose, "LargeMmapAllocator") || equal(Purpose, "FakeStack")))
    return 0;
  return __mvx_map_in_zone(Size, PROT_READ | PROT_WRITE, Flags);
}

WRAPPER(uintptr_t, reserve, "_ZN11__sanitizer20ReservedAddressRange4InitEmPKcm",
        void *Range, uintptr_t Size, const char *Purpose, uintptr_t Fixed) {
  findZone();
  if (!Fixed)
    Fixed = __mvx_map_in_zone(Size, PROT_NONE, MAP_NORESERVE);
  return reserveAsUsual(Range, Size, Purpose, Fixed);
}

WRAPPER(uintptr_t, mapOrFail, "_ZN11__sanitizer21MmapOrDieOnFatalErrorEmPKc",
        uintptr_t Size, const char *Purpose) {
  uintptr_t Start = mapForProgram(Size, Purpose, 0);
  return Start ? Start : mapOrFailAsUsual(Size, Purpose);
}

WRAPPER(uintptr_t, mapOrDie, "_ZN11__sanitizer9MmapOrDieEmPKcb", uintptr_t Size,
        const char *Purpose, bool RawReport) {
  uintptr_t Start = mapForProgram(Size, Purpose, 0);
  return Start ? Start : mapOrDieAsUsual(Size, Purpose, RawReport);
}

WRAPPER(uintptr_t, mapUnreserved, "_ZN11__sanitizer18MmapNoReserveOrDieEmPKc",
        uintptr_t Size, const char *Purpose) {
  uintptr_t Start = mapForProgram(Size, Purpose, MAP_NORESERVE);
  return Start ? Start : mapUnreservedAsUsual(Size, Purpose);
}

WRAPPER(void, unmap, "_ZN11__sanitizer10UnmapOrDieEPvmb", uintptr_t Start,
        uintptr_t Size, bool RawReport) {
  if (!__mvx_unmap_in_zone(Start, Size))
    unmapAsUsual(Start, Size, RawReport);
}

#ifdef MVX_FOR_MSAN
#define MSAN(Use, Name, Symbol)                                                \
  IN_ORDER(Use, Name, Symbol)                                                  \
  HIDDEN long wrap##Name(long, long, long, long, long) __asm__(                \
      "__wrap_" #Symbol) __attribute__((alias("stock" #Name)));
#include "runtime/support/Heap.def"
#else
int __interceptor_pthread_detach(unsigned long Thread);
int detachInOrder(unsigned long Thread) __asm__("pthread_detach");

// ASan holds a lock meanwhile, which a thread that is earlier in the order may
// need.
int detachInOrder(unsigned long Thread) {
  if (Zone)
    __mvx_heap_calls->enter(MVX_HEAP_THREAD);
  int Error = __interceptor_pthread_detach(Thread);
  if (Zone)
    __mvx_heap_calls->leave();
  return Error;
}
#endif
