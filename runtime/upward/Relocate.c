//===- Relocate.c - Moves a signal's frame to where it belongs ------------===//
//
// The kernel writes a frame below SP, where an upward stack is live. So it is
// told to use a landing area, and the wrapper moves the frame on before the
// handler runs: to the downward stack, or to the program's alternate stack.
//
// The wrapper blocks no signal, so the handler gets exactly the kernel's mask.
// A second signal can therefore land while the first frame is still there. Its
// wrapper then moves both frames, and the first wrapper resumes as if it had
// finished. That is sound because moving a frame twice gives the same result.
//
//===----------------------------------------------------------------------===//

#include "runtime/upward/Frame.h"

#pragma clang section text = "mvx_relocate"

#define DOWNWARD_RED_ZONE_SIZE 128
/// XRSTOR needs its operand aligned to this.
#define FP_ALIGN 64
#define SYSCALL_OFFSET_IN_RESTORER 7

#pragma GCC visibility push(hidden)
extern const char __mvx_signal_noted[], __mvx_signal_relocated[];
#pragma GCC visibility pop

/// The pair on whose upward stack \p frame has interrupted upward code, or
/// null. SP alone cannot tell: a local array of upward code may serve as a
/// stack.
static struct Pair *interruptedPair(const struct SignalFrame *frame) {
  uintptr_t sp = registerIn(frame, REG_RSP), pc = registerIn(frame, REG_RIP);
  uintptr_t side = thisThread.side;
  if (side == MVX_SIDE_DOWN || IS_IN_SECTION(mvx_relocate, pc) ||
      IS_IN_SECTION(mvx_deliver, pc) ||
      pc - frame->restorer <= SYSCALL_OFFSET_IN_RESTORER)
    return NULL;
  struct Pair *pair = (struct Pair *)side;
  if (!(side & MVX_SIDE_UNWINDING))
    return holds(pair->stack, sp) ? pair : NULL;

  // The unwinder, whose own SP is `side`, may have just jumped to a frame.
  pair = &thisThread.home;
  if (!holds(pair->stack, sp))
    for (pair = __mvx_newest_pair; pair && !holds(pair->stack, sp);)
      pair = pair->older;
  return pair && !holds(pair->stack, side) ? pair : NULL;
}

/// Leaves a record, as if the upward code at \p sp had called the handler.
static void suspendHome(uintptr_t sp) {
  struct Pair *home = &thisThread.home;
  uintptr_t end = sp + MVX_RED_ZONE_SIZE + __mvx_widest_call;
  if (end < home->outer) // An exception has skipped that call.
    end = home->outer;
  uintptr_t record = alignUp(end + MVX_LINKAGE_SIZE, MVX_STACK_ALIGN);
  // When the stack has run out, the record goes just before another guard.
  if (record >= thisThread.homeEnd)
    record = home->stack.start + home->stack.size + LANDING_SIZE;
  if (record != home->outer) {
    *fieldOf(record, MVX_RECORD_OUTER) = home->outer;
    *fieldOf(record, MVX_RECORD_DOWN) = home->down;
  }
  home->top = record;
}

static size_t sizeOfState(const struct _libc_fpstate *state) {
  const struct _fpx_sw_bytes *more =
      (const struct _fpx_sw_bytes *)(state + 1) - 1;
  return more->magic1 == FP_XSTATE_MAGIC1 ? more->extended_size : sizeof *state;
}

static void copy(uintptr_t to, const void *from, size_t size) {
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/// Copies \p frame below \p sp, or onto the alternate stack.
static struct SignalFrame *place(const struct SignalFrame *frame,
                                 uintptr_t sp) {
  struct Range alternate = alternateStack();
  uintptr_t end = sp - DOWNWARD_RED_ZONE_SIZE;
  bool isOnAlternate = holds(alternate, sp);
  if (!isOnAlternate && alternate.size &&
      __mvx_handlers[frame->slot] & ON_ALTERNATE_STACK) {
    end = alternate.start + alternate.size;
    isOnAlternate = true;
  }

  const struct _libc_fpstate *state = frame->machine.fpregs;
  size_t stateSize = state ? sizeOfState(state) : 0;
  uintptr_t stateCopy = (end - stateSize) & -FP_ALIGN;
  uintptr_t frameCopy = ((stateCopy - sizeof *frame) & -MVX_STACK_ALIGN) - 8;
  // The kernel too sends SIGSEGV when a frame does not fit.
  if (isOnAlternate && !holds(alternate, frameCopy))
    __asm__ volatile("hlt");
  copy(stateCopy, state, stateSize);
  copy(frameCopy, frame, sizeof *frame);
  struct SignalFrame *result = (struct SignalFrame *)frameCopy;
  if (state)
    result->machine.fpregs = (struct _libc_fpstate *)stateCopy;
  return result;
}

struct SignalFrame *__mvx_relocate(struct SignalFrame *frame);

/// The frame of the wrapper that \p frame has interrupted.
static struct SignalFrame *interruptedFrame(const struct SignalFrame *frame) {
  uintptr_t offset =
      registerIn(frame, REG_RIP) - (uintptr_t)__mvx_handler_slots;
  if (offset >= (uintptr_t)__mvx_signal_noted - (uintptr_t)__mvx_handler_slots)
    return *(struct SignalFrame **)frame->machine.fpregs->_xmm;
  struct SignalFrame *first = (struct SignalFrame *)registerIn(frame, REG_RSP);
  first->number = (int)registerIn(frame, REG_RDI);
  first->slot = offset / HANDLER_SLOT_SIZE < HANDLER_SLOTS
                    ? offset / HANDLER_SLOT_SIZE
                    : registerIn(frame, REG_RAX);
  return first;
}

static struct SignalFrame *relocateBoth(struct SignalFrame *frame) {
  uintptr_t first = (uintptr_t)__mvx_relocate(interruptedFrame(frame));
  if (holds(thisThread.landing, first))
    return frame;
  struct SignalFrame *result = place(frame, first);
  result->machine.gregs[REG_RSP] = (greg_t)first;
  result->machine.gregs[REG_RIP] = (greg_t)__mvx_signal_relocated;
  return result;
}

/// Returns the frame with which to run the handler.
struct SignalFrame *__mvx_relocate(struct SignalFrame *frame) {
  uintptr_t sp = registerIn(frame, REG_RSP);
  if (holds(thisThread.landing, sp))
    return IS_IN_SECTION(mvx_relocate, registerIn(frame, REG_RIP))
               ? relocateBoth(frame)
               : frame; // A handler without the wrapper is running there.

  struct Pair *pair = interruptedPair(frame);
  if (pair == &thisThread.home)
    suspendHome(sp);
  if (pair)
    sp = pair->down;
  return holds(thisThread.landing, (uintptr_t)frame) ? place(frame, sp) : frame;
}
