//===- Cancel.c - Signalling and cancelling threads -----------------------===//

#include "runtime/order/glibc/Self.h"

#include <signal.h>
#include <sys/syscall.h>

/// Keeps a thread from ending. Returns its state.
static unsigned startSending(pthread_t thread) {
  return add(&recordOf(thread)->state, OneSender);
}

static void finishSending(pthread_t thread) {
  unsigned *state = &recordOf(thread)->state;
  if (add(state, -OneSender) & Ended)
    __mvx_order_wake(state, INT_MAX, FutexPrivate);
}

EXPORT int pthread_kill(pthread_t thread, int number) {
  if (thread == pthread_self())
    return NEXT(pthread_kill)(thread, number);
  int error =
      startSending(thread) & Ended ? 0 : NEXT(pthread_kill)(thread, number);
  finishSending(thread);
  return error;
}

//===----------------------------------------------------------------------===//
// Cancellation. glibc marks the victim from outside, which it would notice at a
// different call in each variant. Here a thread only ever cancels itself: after
// an ordered read, or in the handler of a signal, which the monitor delivers at
// one point.
//===----------------------------------------------------------------------===//

enum { CancelSignal = 32 };

struct KernelAction {
  void (*handler)(int, siginfo_t *, void *);
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
};

static struct KernelAction glibcsAction;

__thread uint32_t isWaitCancelled;

// For an upward variant: see runtime/upward/Actions.c.
EXPORT const char __mvx_order_handles_cancellation = 1;
__attribute__((weak)) void __mvx_upward_wrap_handler(int number);

/// With the asynchronous type, which a blocking call has, glibc would unwind
/// before it has set all its marks, and a destructor would wait for the rest.
static void cancelSelf(void) {
  int type;
  NEXT(pthread_setcanceltype)(PTHREAD_CANCEL_DEFERRED, &type);
  NEXT(pthread_cancel)(pthread_self());
  NEXT(pthread_setcanceltype)(type, 0);
}

static void handleCancel(int number, siginfo_t *info, void *context) {
  if (!(load(&self.state) & Cancelled))
    return;
  isWaitCancelled = 1;
  cancelSelf();
  if ((uintptr_t)glibcsAction.handler > (uintptr_t)SIG_IGN)
    glibcsAction.handler(number, info, context);
}

static void installCancelHandler(void) {
  // At its first cancellation glibc loads the unwinder and installs a handler.
  // With every flag set, this descriptor needs nothing more.
  static _Alignas(64) unsigned char cancelledLongAgo[4096];
  for (size_t i = 0; i < sizeof cancelledLongAgo; ++i)
    cancelledLongAgo[i] = UCHAR_MAX;
  NEXT(pthread_cancel)((pthread_t)cancelledLongAgo);

  __mvx_syscall(SYS_rt_sigaction, CancelSignal, 0, (long)&glibcsAction,
                sizeof glibcsAction.mask, 0, 0);
  struct KernelAction action = glibcsAction;
  action.handler = handleCancel;
  __mvx_syscall(SYS_rt_sigaction, CancelSignal, (long)&action, 0,
                sizeof action.mask, 0, 0);
  if (__mvx_upward_wrap_handler)
    __mvx_upward_wrap_handler(CancelSignal);
}

EXPORT int pthread_cancel(pthread_t thread) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int cancelState;
  NEXT(pthread_setcancelstate)(PTHREAD_CANCEL_DISABLE, &cancelState);
  pthread_once(&once, installCancelHandler);
  startSending(thread);
  unsigned seen = setBits(&recordOf(thread)->state, Cancelled);
  if (thread == pthread_self())
    cancelSelf();
  else if (!(seen & (Ended | Cancelled | CancelDisabled)))
    __mvx_syscall(SYS_tgkill, __mvx_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0),
                  idOf(thread), CancelSignal, 0, 0, 0);
  finishSending(thread);
  NEXT(pthread_setcancelstate)(cancelState, 0);
  return 0;
}

EXPORT void pthread_testcancel(void) {
  if (load(&self.state) & Cancelled) {
    cancelSelf();
    NEXT(pthread_testcancel)();
  }
}

// No signal is sent while cancellation is disabled: it would cut a sleep short.
EXPORT int pthread_setcancelstate(int state, int *old) {
  if (state == PTHREAD_CANCEL_DISABLE)
    setBits(&self.state, CancelDisabled);
  else if (state == PTHREAD_CANCEL_ENABLE &&
           clearBits(&self.state, CancelDisabled) & Cancelled)
    cancelSelf();
  return NEXT(pthread_setcancelstate)(state, old);
}
