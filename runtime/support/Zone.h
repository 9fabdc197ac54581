//===- Zone.h - Wrapping a sanitizer's allocator ----------------*- C -*-===//
//
// mvx-cc has the linker wrap the runtime's functions of Heap.def.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SUPPORT_ZONE_H
#define MVX_SUPPORT_ZONE_H

#include "runtime/abi/addresses.h"

#include <stdbool.h>
#include <sys/syscall.h>

#define INTERNAL(Symbol) __asm__(Symbol)
#define HIDDEN __attribute__((visibility("hidden")))

/// Declares \p Name as the wrapper of a function, and Name##AsUsual as that.
#define WRAPPER(Result, Name, Symbol, ...)                                     \
  Result Name##AsUsual(__VA_ARGS__) INTERNAL("__real_" Symbol);                \
  HIDDEN Result Name(__VA_ARGS__) __asm__("__wrap_" Symbol);                   \
  Result Name(__VA_ARGS__)

/// Where the variants' addresses differ, it is never ordered.
HIDDEN extern const struct mvx_heap_calls *__mvx_heap_calls;

/// These fail where the variants' addresses differ.
HIDDEN uintptr_t __mvx_map_in_zone(uintptr_t Size, int Access, int Flags);
HIDDEN bool __mvx_unmap_in_zone(uintptr_t Start, uintptr_t Size);

/// Defines stock##Name, which calls the runtime's function in the leader's
/// order.
#define IN_ORDER(Use, Name, Symbol)                                            \
  long real##Name(long, long, long, long, long) INTERNAL("__real_" #Symbol);   \
  __attribute__((noinline)) static long stock##Name(long A, long B, long C,    \
                                                    long D, long E) {          \
    if (!__mvx_heap_calls->is_ordered)                                         \
      return real##Name(A, B, C, D, E);                                        \
    __mvx_heap_calls->enter(MVX_HEAP_##Use);                                   \
    long Result = real##Name(A, B, C, D, E);                                   \
    __mvx_heap_calls->leave();                                                 \
    return Result;                                                             \
  }

/// Neither intercepted nor compared, and leaves errno alone.
static inline long rawCall(long Number, uintptr_t A, uintptr_t B, long C,
                           long D) {
  register long Fourth __asm__("r10") = D, Fifth __asm__("r8") = -1,
                       Sixth __asm__("r9") = 0;
  __asm__ volatile("syscall"
                   : "+a"(Number)
                   : "D"(A), "S"(B), "d"(C), "r"(Fourth), "r"(Fifth), "r"(Sixth)
                   : "rcx", "r11", "memory");
  return Number;
}

#endif // MVX_SUPPORT_ZONE_H
