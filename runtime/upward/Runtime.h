//===- Runtime.h - What lets upward code run beside glibc -------*- C -*-===//
//
// All of it is ordinary downward code, and is linked into the program. It makes
// no system call that the monitor compares, so a downward variant needs none of
// it. runtime/abi/crossing.h describes the calls between the two sides.
//
// An entry can come from a signal handler or from the loader, before the
// program is relocated, and with arguments in any register. So what it reaches
// takes no lock, calls no library and touches no vector register.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_UPWARD_RUNTIME_H
#define MVX_UPWARD_RUNTIME_H

#include "runtime/abi/crossing.h"
#include "runtime/abi/upward.h"
#include "runtime/upward/Offsets.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#pragma clang section text = "mvx_upward"

#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))

#pragma GCC visibility push(hidden)

#define PAGE_SIZE ((size_t)4096)
#define MIB ((size_t)1 << 20)

struct Range {
  uintptr_t start;
  size_t size;
};

/// An upward stack, and where the downward one that goes with it stands.
struct Pair {
  uintptr_t outer, down, top;
  /// With its guard.
  struct Range stack;

  /// For a pair of the pool: the downward address at which it is in use, or 0.
  uintptr_t key;
  struct Pair *older, *sameBucket;
};

struct Thread {
  uintptr_t side;
  /// The pair of the last landing pad, which is tried first for the next.
  struct Pair *likelyPair;
  uintptr_t self;
  /// Calls that come from this part of the thread's own stack nest, so they
  /// share one pair. Any other call gets a pair of the pool.
  struct Range ownStack;
  struct Pair home;
  /// The end of the part of the home stack that can be written.
  uintptr_t homeEnd;

  /// The kernel's alternate stack, on which it writes every signal frame.
  struct Range landing;
  bool hasLanding;
  int destructorRounds;
  /// The alternate stack that the program has asked for.
  stack_t alternate;
};

_Static_assert(offsetof(struct Pair, outer) == MVX_PAIR_OUTER &&
                   offsetof(struct Pair, down) == MVX_PAIR_DOWN &&
                   offsetof(struct Pair, top) == MVX_PAIR_TOP &&
                   offsetof(struct Pair, stack) == PAIR_STACK &&
                   offsetof(struct Pair, key) == PAIR_KEY &&
                   offsetof(struct Pair, older) == PAIR_OLDER &&
                   offsetof(struct Thread, side) == 0 &&
                   offsetof(struct Thread, likelyPair) == THREAD_LIKELY_PAIR &&
                   offsetof(struct Thread, self) == THREAD_SELF &&
                   offsetof(struct Thread, ownStack) == THREAD_OWN_STACK &&
                   offsetof(struct Thread, home) == THREAD_HOME,
               "the assembly uses these");

EXPORT extern __thread struct Thread __mvx_upward_thread;
#define thisThread __mvx_upward_thread

/// Orders this thread's stores as its signal handlers see them.
#define SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

INLINE bool holds(struct Range range, uintptr_t address) {
  return address - range.start < range.size;
}

INLINE uintptr_t alignUp(uintptr_t value, uintptr_t alignment) {
  return (value + alignment - 1) & -alignment;
}

INLINE uintptr_t *fieldOf(uintptr_t record, int offset) {
  return (uintptr_t *)(record + offset);
}

INLINE long systemCall(long number, long a, long b, long c, long d) {
  register long fourth __asm__("r10") = d;
  register long fifth __asm__("r8") = -1;
  register long sixth __asm__("r9") = 0;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                   : "rcx", "r11", "memory");
  return number;
}

#define FATAL(text)                                                            \
  do {                                                                         \
    static const char message[] = "fatal error: " text "\n";                   \
    systemCall(SYS_write, 2, (long)message, sizeof message - 1, 0);            \
    __builtin_trap();                                                          \
  } while (0)

// Stacks.c

#define LANDING_SIZE (MIB / 2)
#define GUARD_SIZE MIB

extern struct Pair *__mvx_newest_pair;
/// How far this variant's stacks are from the start of a page.
extern size_t __mvx_stack_shift;

/// The upward stack that holds what a downward one of \p size does.
size_t __mvx_upward_size(size_t size);
/// Maps \p size inaccessible bytes. Returns 0 on failure.
uintptr_t __mvx_reserve(size_t size);
bool __mvx_make_writable(uintptr_t start, size_t size);
/// Makes \p pair empty, with its first frame near the start of its stack.
void __mvx_empty_pair(struct Pair *pair);
void __mvx_set_landing(struct Range area);
void __mvx_need_landing(void);
/// Called when the program makes \p region a stack.
void __mvx_note_stack(struct Range region);
/// Returns the pairs to the pool that were in use on \p region.
void __mvx_forget_stack(struct Range region);

// Threads.c

void __mvx_start_first_thread(void);

// Actions.c

/// What a slot stands for: a handler, and this bit for SA_ONSTACK.
#define ON_ALTERNATE_STACK ((uintptr_t)1 << 63)
extern uintptr_t __mvx_handlers[HANDLER_SLOTS];
extern const char __mvx_handler_slots[];

/// Puts the wrapper before a handler that was installed without it.
EXPORT void __mvx_upward_wrap_handler(int number);

/// The size of the widest call's arguments, in any image.
extern uint32_t __mvx_widest_call;

INLINE struct Range alternateStack(void) {
  return (struct Range){(uintptr_t)thisThread.alternate.ss_sp,
                        thisThread.alternate.ss_size};
}

/// The kernel's SS_AUTODISARM, which glibc does not define.
#define AUTO_DISARM INT32_MIN

INLINE void setAlternate(stack_t stack) {
  thisThread.alternate.ss_size = 0;
  SIGNAL_FENCE();
  thisThread.alternate.ss_sp = stack.ss_sp;
  thisThread.alternate.ss_flags = stack.ss_flags;
  SIGNAL_FENCE();
  thisThread.alternate.ss_size = stack.ss_size;
}

#pragma GCC visibility pop

#endif // MVX_UPWARD_RUNTIME_H
