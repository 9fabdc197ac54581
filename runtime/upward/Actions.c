//===- Actions.c - Puts a wrapper before every signal handler -------------===//
//
// The kernel gets SA_ONSTACK and, in place of the handler, a slot of code that
// stands for it for good. So whatever saves and restores an action behind our
// back, as system() does, keeps it whole, and a child of vfork has its own.
//
//===----------------------------------------------------------------------===//

#include "runtime/upward/Replaced.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

#define CANCEL_SIGNAL 32
#define LEAST_ALTERNATE_SIZE 2048

struct KernelAction {
  sighandler_t handler;
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
};

uintptr_t __mvx_handlers[HANDLER_SLOTS];

static uintptr_t offsetInSlots(sighandler_t handler) {
  return (uintptr_t)handler - (uintptr_t)__mvx_handler_slots;
}

static bool isSlot(sighandler_t handler) {
  return offsetInSlots(handler) < (size_t)HANDLER_SLOTS * HANDLER_SLOT_SIZE;
}

/// Changes an action into the kernel's. Returns the flags to add.
static int wrap(sighandler_t *handler, unsigned long flags) {
  if ((intptr_t)*handler <= (intptr_t)SIG_IGN || isSlot(*handler))
    return 0;
  uintptr_t wanted =
      (uintptr_t)*handler | (flags & SA_ONSTACK ? ON_ALTERNATE_STACK : 0);
  for (size_t slot = 0; slot < HANDLER_SLOTS; ++slot) {
    uintptr_t found = 0;
    if (__atomic_compare_exchange_n(&__mvx_handlers[slot], &found, wanted,
                                    false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE) ||
        found == wanted) {
      *handler = (sighandler_t)(__mvx_handler_slots + slot * HANDLER_SLOT_SIZE);
      return SA_ONSTACK;
    }
  }
  FATAL("with -mreverse-stack --libc=system, a process can install only " //
        MVX_STRING(HANDLER_SLOTS) " different signal handlers");
}

/// The reverse. Returns the flags to remove.
static int unwrap(sighandler_t *handler) {
  if (!isSlot(*handler))
    return 0;
  uintptr_t meant = __mvx_handlers[offsetInSlots(*handler) / HANDLER_SLOT_SIZE];
  *handler = (sighandler_t)(meant & ~ON_ALTERNATE_STACK);
  return meant & ON_ALTERNATE_STACK ? 0 : SA_ONSTACK;
}

void __mvx_upward_wrap_handler(int number) {
  struct KernelAction action = {0};
  long size = sizeof action.mask;
  systemCall(SYS_rt_sigaction, number, 0, (long)&action, size);
  if (wrap(&action.handler, action.flags)) {
    action.flags |= SA_ONSTACK;
    systemCall(SYS_rt_sigaction, number, (long)&action, 0, size);
  }
}

int REPLACEMENT(sigaction)(int number, const struct sigaction *action,
                           struct sigaction *old) {
  struct sigaction wrapped;
  if (action) {
    wrapped = *action;
    wrapped.sa_flags |= wrap(&wrapped.sa_handler, wrapped.sa_flags);
  }
  int result = NEXT(sigaction)(number, action ? &wrapped : NULL, old);
  if (result == 0 && old)
    old->sa_flags &= ~unwrap(&old->sa_handler);
  return result;
}

// glibc's older functions reach the kernel without passing sigaction.

static sighandler_t install(int number, sighandler_t handler, int flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
  if (handler == SIG_ERR) {
    errno = EINVAL;
    return SIG_ERR;
  }
  if (!(flags & SA_NODEFER) && sigaddset(&action.sa_mask, number))
    return SIG_ERR;
  return REPLACEMENT(sigaction)(number, &action, &old) ? SIG_ERR
                                                       : old.sa_handler;
}

static sigset_t interrupting;

int REPLACEMENT(siginterrupt)(int number, int interrupts) {
  int result = NEXT(siginterrupt)(number, interrupts);
  if (result == 0)
    (interrupts ? sigaddset : sigdelset)(&interrupting, number);
  return result;
}

sighandler_t REPLACEMENT(signal)(int number, sighandler_t handler) {
  return install(number, handler,
                 sigismember(&interrupting, number) ? 0 : SA_RESTART);
}

sighandler_t REPLACEMENT(sysv_signal)(int number, sighandler_t handler) {
  return install(number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

sighandler_t REPLACEMENT(sigset)(int number, sighandler_t handler) {
  sighandler_t old = SIG_ERR;
  if (handler == SIG_HOLD) {
    old = NEXT(sigset)(number, handler);
    unwrap(&old);
    return old;
  }
  sigset_t one = {0}, blocked;
  old = install(number, handler, 0);
  if (old == SIG_ERR || sigaddset(&one, number) ||
      sigprocmask(SIG_UNBLOCK, &one, &blocked))
    return SIG_ERR;
  return sigismember(&blocked, number) ? SIG_HOLD : old;
}

static int fail(int error) {
  errno = error;
  return -1;
}

int REPLACEMENT(sigaltstack)(const stack_t *stack, stack_t *old) {
  stack_t before = thisThread.alternate;
  bool isOnIt = holds(alternateStack(), (uintptr_t)&before);
  if (stack) {
    stack_t wanted = *stack;
    int mode = wanted.ss_flags & ~AUTO_DISARM;
    if (isOnIt)
      return fail(EPERM);
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)
      return fail(EINVAL);
    if (mode == SS_DISABLE)
      wanted = (stack_t){.ss_flags = wanted.ss_flags};
    else if (wanted.ss_size < LEAST_ALTERNATE_SIZE)
      return fail(ENOMEM);
    __mvx_need_landing();
    setAlternate(
        (stack_t){wanted.ss_sp, wanted.ss_flags & AUTO_DISARM, wanted.ss_size});
    __mvx_note_stack(alternateStack());
  }
  if (old) {
    *old = before;
    old->ss_flags |= !before.ss_size ? SS_DISABLE : isOnIt ? SS_ONSTACK : 0;
  }
  return 0;
}

static long rawAction(long number, const struct KernelAction *action,
                      struct KernelAction *old, long size) {
  struct KernelAction wrapped;
  if (action) {
    wrapped = *action;
    wrapped.flags |= wrap(&wrapped.handler, wrapped.flags);
  }
  long result = NEXT(syscall)(SYS_rt_sigaction, number,
                              action ? &wrapped : NULL, old, size);
  if (result == 0 && old)
    old->flags &= ~(unsigned long)unwrap(&old->handler);
  return result;
}

long REPLACEMENT(syscall)(long number, long a, long b, long c, long d, long e,
                          long f) {
  if (number == SYS_rt_sigaction)
    return rawAction(a, (void *)b, (void *)c, d);
  if (number == SYS_sigaltstack)
    return REPLACEMENT(sigaltstack)((void *)a, (void *)b);
  return NEXT(syscall)(number, a, b, c, d, e, f);
}

/// The monitor's library has this, and calls __mvx_upward_wrap_handler itself.
extern const char __mvx_order_handles_cancellation __attribute__((weak));

/// glibc installs its handler at the first cancellation, just before it sends
/// the signal. A descriptor with every flag set makes it do only the first.
static void wrapCancelHandler(void) {
  _Alignas(64) static unsigned char cancelledLongAgo[PAGE_SIZE];
  __builtin_memset(cancelledLongAgo, UINT8_MAX, sizeof cancelledLongAgo);
  NEXT(pthread_cancel)((pthread_t)cancelledLongAgo);
  __mvx_upward_wrap_handler(CANCEL_SIGNAL);
}

int REPLACEMENT(pthread_cancel)(pthread_t thread) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (!&__mvx_order_handles_cancellation)
    pthread_once(&once, wrapCancelHandler);
  return NEXT(pthread_cancel)(thread);
}
