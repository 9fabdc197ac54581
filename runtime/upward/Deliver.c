//===- Deliver.c - Runs a signal's handler --------------------------------===//
//
// The interrupted code may be in the middle of a crossing, so the handler's own
// crossings must leave no trace.
//
//===----------------------------------------------------------------------===//

#include "runtime/upward/Frame.h"

#pragma clang section text = "mvx_deliver"

__attribute__((visibility("hidden"))) void
__mvx_call_handler(int number, siginfo_t *info, void *context,
                   uintptr_t handler);

struct Interrupted {
  uintptr_t side;
  /// Null unless the handler's calls use it.
  struct Pair *home;
  uintptr_t outer, down;
  stack_t alternate;
};

/// Not inlined, because a handler that switches contexts may return on another
/// thread, whose variables are elsewhere.
__attribute__((noinline)) static void resume(struct SignalFrame *frame,
                                             const struct Interrupted *before) {
  if (before->home) {
    before->home->outer = before->outer;
    before->home->down = before->down;
  }
  SIGNAL_FENCE();
  thisThread.side = before->side;
  if (before->alternate.ss_flags & AUTO_DISARM)
    setAlternate(before->alternate);
  // rt_sigreturn installs the alternate stack that the frame names.
  if (thisThread.hasLanding)
    frame->stack = (stack_t){.ss_sp = (void *)thisThread.landing.start,
                             .ss_size = thisThread.landing.size};
}

void __mvx_deliver(struct SignalFrame *frame) {
  int number = frame->number;
  uintptr_t handler = __mvx_handlers[frame->slot] & ~ON_ALTERNATE_STACK;
  frame->slot = frame->number = 0;

  struct Pair *home = &thisThread.home;
  bool usesHome = holds(thisThread.ownStack, (uintptr_t)frame) ||
                  thisThread.side == (uintptr_t)home;
  struct Interrupted before = {thisThread.side, usesHome ? home : NULL,
                               home->outer, home->down, thisThread.alternate};
  SIGNAL_FENCE();
  thisThread.side = MVX_SIDE_DOWN;

  if (thisThread.hasLanding) {
    frame->stack = before.alternate;
    frame->stack.ss_flags |= before.alternate.ss_size ? 0 : SS_DISABLE;
  }
  if (before.alternate.ss_flags & AUTO_DISARM)
    setAlternate((stack_t){0});
  __mvx_call_handler(number, &frame->info, &frame->flags, handler);
  resume(frame, &before);
}
