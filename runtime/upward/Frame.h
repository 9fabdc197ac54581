//===- Frame.h - What the kernel writes for a signal ------------*- C -*-===//

#ifndef MVX_UPWARD_FRAME_H
#define MVX_UPWARD_FRAME_H

#include "runtime/upward/Runtime.h"

#include <ucontext.h>

/// The floating-point state lies above it.
struct SignalFrame {
  uintptr_t restorer;
  unsigned long flags;
  /// The wrapper keeps these in uc_link until the handler runs.
  int number;
  unsigned slot;
  stack_t stack;
  mcontext_t machine;
  uint64_t mask;
  siginfo_t info;
};

_Static_assert(offsetof(struct SignalFrame, number) == FRAME_NUMBER,
               "the assembly uses this");

INLINE uintptr_t registerIn(const struct SignalFrame *frame, int number) {
  return frame->machine.gregs[number];
}

#define IS_IN_SECTION(name, address)                                           \
  ({                                                                           \
    extern const char __start_##name[] __attribute__((visibility("hidden")));  \
    extern const char __stop_##name[] __attribute__((visibility("hidden")));   \
    holds(                                                                     \
        (struct Range){(uintptr_t)__start_##name,                              \
                       (uintptr_t)__stop_##name - (uintptr_t)__start_##name},  \
        address);                                                              \
  })

#endif // MVX_UPWARD_FRAME_H
