/* Runs a signal handler where the kernel would have, had it known which way the
 * stack grows.
 *
 * The kernel writes its frame on the landing area and blocks every signal. The
 * frame is copied beyond the interrupted code's live data, or onto the
 * program's alternate stack; the mask becomes what the handler asked for; the
 * handler runs; and rt_sigreturn resumes from the copy. The landing area is
 * free again before any signal is unblocked, so nested signals, siglongjmp and
 * swapcontext need no book-keeping.
 *
 * Both directions take this path, so that they make the same system calls. The
 * pieces are laid out in the direction of growth:
 *
 *     live data | floating-point state | frame | Delivery | handler's frames
 *
 * The frame comes after the large floating-point state because SP points at it
 * just before rt_sigreturn, when another signal may arrive: all that is still
 * needed must then be behind SP or within the red zone. */
#define _GNU_SOURCE
#include "actions.h"
#include "fatal.h"
#include "landing.h"
#include "pthread_impl.h"
#include "stack.h"

#include <string.h>

#define SYSV_RED_ZONE_SIZE 128
/* XRSTOR needs its operand aligned to this. */
#define FP_ALIGN 64

_Static_assert(sizeof(struct SignalFrame) <= MVX_RED_ZONE_SIZE,
               "a signal must not overwrite a frame that is being resumed");

#define PASTE(a, b) a##b
#define SECTION_SYMBOL(prefix, section) PASTE(prefix, section)
#define WIDE_CALLS_START SECTION_SYMBOL(__start_, MVX_WIDE_CALL_SECTION)
#define WIDE_CALLS_STOP SECTION_SYMBOL(__stop_, MVX_WIDE_CALL_SECTION)

extern weak hidden const uint32_t WIDE_CALLS_START[], WIDE_CALLS_STOP[];

struct Delivery {
  struct SignalFrame *frame;
  void (*handler)(int, siginfo_t *, void *);
  int number;
  SignalMask mask;
};

/* How far beyond SP the interrupted code may have live data. */
static size_t redZoneSize(void) {
  if (!STACK_GROWS_UP)
    return SYSV_RED_ZONE_SIZE;
  static volatile size_t known;
  if (!known) {
    size_t widest = 0;
    for (const uint32_t *size = WIDE_CALLS_START;
         (uintptr_t)size < (uintptr_t)WIDE_CALLS_STOP; ++size)
      widest = *size > widest ? *size : widest;
    known = MVX_RED_ZONE_SIZE + widest;
  }
  return known;
}

/* Claims `size` bytes at the growing end of a stack, at an address that is
 * aligned as `like` is. */
static void *claim(uintptr_t *end, size_t size, const void *like) {
  uintptr_t skew = (uintptr_t)like % FP_ALIGN;
  if (!STACK_GROWS_UP) {
    *end = alignDown(*end - size - skew, FP_ALIGN) + skew;
    return (void *)*end;
  }
  uintptr_t start = alignUp(*end - skew, FP_ALIGN) + skew;
  *end = start + size;
  return (void *)start;
}

/* What the kernel does when it cannot write a frame. */
static _Noreturn void dieOfOverflow(void) {
  /* A fault while SIGSEGV is blocked is fatal. */
  for (;;)
    a_crash();
}

static SignalMask handlerMask(struct KernelContext *context, int number,
                              const struct Action *action) {
  SignalMask mask = takeMaskInForce(context) | action->mask;
  if (!(action->flags & SA_NODEFER))
    mask |= (SignalMask)1 << (number - 1);
  return mask;
}

/* Called by __signal_entry, on the landing area. */
hidden _Noreturn void __signal_relocate(struct SignalFrame *landed,
                                        int number) {
  struct KernelContext *context = &landed->context;
  const struct Landing *landing = context->stack.ss_sp;
  if (!landing)
    __fatal(
        "fatal error: a signal came to a thread that has no stack for it\n");
  struct Action action = __signal_action(number, landed);
  SignalMask mask = handlerMask(context, number, &action);

  const stack_t *alternate = &landing->alternate;
  uintptr_t sp = context->machine.gregs[RegSp];
  uintptr_t end = STACK_GROWS_UP ? sp + redZoneSize() : sp - redZoneSize();
  int onAlternate = isOnStack(alternate, sp);
  if (!onAlternate && (action.flags & SA_ONSTACK) &&
      !(alternate->ss_flags & SS_DISABLE)) {
    end = (uintptr_t)alternate->ss_sp;
    end += STACK_GROWS_UP ? 0 : alternate->ss_size;
    onAlternate = 1;
  }

  /* The floating-point state runs to the top of the landing area. */
  const char *fp = (const char *)context->machine.fpregs;
  size_t fpSize = fp ? (const char *)landing + context->stack.ss_size - fp : 0;
  void *fpCopy = claim(&end, fpSize, fp);
  struct SignalFrame *frame = claim(&end, sizeof *frame, landed);
  struct Delivery *delivery = claim(&end, sizeof *delivery, 0);
  struct Stack rest = {(char *)end, 0};
  char *handlerSp = firstCallSp(rest, ENTRY_ARGUMENTS_SIZE);
  if (onAlternate && !isOnStack(alternate, (uintptr_t)handlerSp))
    dieOfOverflow();

  *frame = *landed;
  frame->returnAddress = __restore_rt;
  if (fp)
    frame->context.machine.fpregs = memcpy(fpCopy, fp, fpSize);
  *delivery = (struct Delivery){frame, action.handler, number, mask};
  __signal_switch(delivery, frame, handlerSp);
}

/* Called by __signal_switch, on the handler's stack. */
hidden void __signal_deliver(struct Delivery *delivery) {
  struct KernelContext *context = &delivery->frame->context;
  /* The handler is shown the program's alternate stack, but rt_sigreturn
   * installs whichever the frame names. */
  stack_t landingArea = context->stack;
  struct Landing *landing = landingArea.ss_sp;
  stack_t alternate = context->stack = landing->alternate;
  if (alternate.ss_flags & SS_AUTODISARM)
    landing->alternate = (stack_t){.ss_flags = SS_DISABLE};

  __restore_sigs(&delivery->mask);
  delivery->handler(delivery->number, &delivery->frame->info, context);

  if (alternate.ss_flags & SS_AUTODISARM) {
    __block_all_sigs(0);
    landing->alternate = alternate;
  }
  context->stack = landingArea;
}
