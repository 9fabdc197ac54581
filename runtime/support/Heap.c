//===- Heap.c - A sanitizer's heap at equal addresses ---------------------===//
//
// mvx-cc wraps the runtime's functions of Heap.def in these. They put its heap
// and ASan's fake stacks in the zone of runtime/abi/addresses.h, and make
// threads allocate in the leader's order. The allocator itself, with its red
// zones and its quarantine, is unchanged.
//
// Where the variants' addresses differ, the runtime goes on as usual.
//
//===----------------------------------------------------------------------===//

#include "runtime/abi/addresses.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/mman.h>

// With ASan's shared runtime these are absent, and nothing here is called.
#define INTERNAL(Symbol) __asm__(Symbol) __attribute__((weak))
#define HIDDEN __attribute__((visibility("hidden")))

/// Declares \p Name as the wrapper of a function, and Name##AsUsual as that.
#define WRAPPER(Result, Name, Symbol, ...)                                     \
  Result Name##AsUsual(__VA_ARGS__) INTERNAL("__real_" Symbol);                \
  HIDDEN Result Name(__VA_ARGS__) __asm__("__wrap_" Symbol);                   \
  Result Name(__VA_ARGS__)

void countMapped(uintptr_t) INTERNAL("_ZN11__sanitizer17IncreaseTotalMmapEm");
void countUnmapped(uintptr_t) INTERNAL("_ZN11__sanitizer17DecreaseTotalMmapEm");

static const struct mvx_heap_calls NoCalls;
static const struct mvx_heap_calls *Calls = &NoCalls;
static const struct mvx_addresses *Zone;

/// The allocator starts with this, before anything is allocated.
static void findZone(void) {
  int Saved = errno;
  const struct mvx_process *Process = (void *)getauxval(MVX_AT_PROCESS);
  errno = Saved;
  if (Process && Process->version == MVX_AGENT_VERSION &&
      Process->addresses.calls) {
    Zone = &Process->addresses;
    Calls = (const struct mvx_heap_calls *)Zone->calls;
  }
}

static bool equal(const char *A, const char *B) {
  for (; *A && *A == *B; ++A)
    ++B;
  return *A == *B;
}

/// Returns 0 on failure, which the runtime then meets and reports by itself.
static uintptr_t mapInZone(uintptr_t Size, int Access, int Flags) {
  long Result = Zone ? Calls->map(Size, Access, Flags) : 0;
  return Result > 0 ? Result : 0;
}

static uintptr_t inPages(uintptr_t Size) { return (Size + 4095) & -4096UL; }

/// The runtime's own tables stay outside, since they grow with its checks.
static uintptr_t mapForProgram(uintptr_t Size, const char *Purpose, int Flags) {
  if (!Purpose ||
      !(equal(Purpose, "LargeMmapAllocator") || equal(Purpose, "FakeStack")))
    return 0;
  uintptr_t Start = mapInZone(Size, PROT_READ | PROT_WRITE, Flags);
  if (Start)
    countMapped(inPages(Size));
  return Start;
}

WRAPPER(uintptr_t, reserve, "_ZN11__sanitizer20ReservedAddressRange4InitEmPKcm",
        void *Range, uintptr_t Size, const char *Purpose, uintptr_t Fixed) {
  findZone();
  if (!Fixed)
    Fixed = mapInZone(Size, PROT_NONE, MAP_NORESERVE);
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
  if (Zone && Start >= Zone->start && Start < Zone->end &&
      Calls->unmap(Start, Size) == 0)
    countUnmapped(Size);
  else
    unmapAsUsual(Start, Size, RawReport);
}

typedef long Entry(long, long, long, long, long);

__attribute__((noinline)) static long callInOrder(long A, long B, long C,
                                                  long D, long E,
                                                  Entry *Function,
                                                  enum mvx_heap_use Use) {
  Calls->enter(Use);
  long Result = Function(A, B, C, D, E);
  Calls->leave();
  return Result;
}

#define IN_ORDER(Use, Symbol)                                                  \
  WRAPPER(long, wrap##Symbol, #Symbol, long A, long B, long C, long D,         \
          long E) {                                                            \
    if (__builtin_expect(!Calls->is_ordered, true))                            \
      return wrap##Symbol##AsUsual(A, B, C, D, E);                             \
    return callInOrder(A, B, C, D, E, wrap##Symbol##AsUsual, MVX_HEAP_##Use);  \
  }

#define MAPPING(Symbol)
#ifdef MVX_FOR_MSAN
#define ASAN(Use, Symbol)
#define MSAN IN_ORDER
#else
#define ASAN IN_ORDER
#define MSAN(Use, Symbol)
#endif
#include "runtime/support/Heap.def"

#ifndef MVX_FOR_MSAN
// A variant that does not check a memset calls another function of glibc's, for
// which the loader allocates a little more. This makes the first thread's
// storage too large to share a block with that.
__asm__(".pushsection .tbss.mvx_padding, \"awTR\", @nobits\n"
        ".zero 4352\n"
        ".popsection");

int __interceptor_pthread_detach(unsigned long Thread);
int detachInOrder(unsigned long Thread) __asm__("pthread_detach");

// ASan holds a lock meanwhile, which a thread that is earlier in the order may
// need.
int detachInOrder(unsigned long Thread) {
  if (Zone)
    Calls->enter(MVX_HEAP_THREAD);
  int Error = __interceptor_pthread_detach(Thread);
  if (Zone)
    Calls->leave();
  return Error;
}
#endif
