/* The kernel's own interfaces to handlers and alternate stacks, on top of the
 * library's. A handler returns through the wrapper, so its restorer is recorded
 * and reported but never runs. */
#define _GNU_SOURCE
#include "raw_signals.h"
#include "actions.h"
#include "landing.h"

#include <string.h>

static long rtSigaction(int number, const struct k_sigaction *wanted,
                        struct k_sigaction *old, size_t maskSize) {
  /* The kernel judges the arguments, in calls that change nothing. */
  if (wanted &&
      __syscall(SYS_rt_sigaction, SIGKILL, wanted, 0, maskSize) == -EFAULT)
    return -EFAULT;
  struct k_sigaction copy;
  if (wanted && maskSize == sizeof(SignalMask))
    copy = *wanted;
  if (wanted && (number == SIGKILL || number == SIGSTOP))
    return -EINVAL;
  long result = __syscall(SYS_rt_sigaction, number, 0, old, maskSize);
  return result ? result : __signal_exchange(number, wanted ? &copy : 0, old);
}

#ifdef __i386__
struct OldAction {
  void (*handler)(int);
  unsigned mask;
  unsigned long flags;
  void (*restorer)(void);
};

static long oldSigaction(int number, const struct OldAction *wanted,
                         struct OldAction *old) {
  struct k_sigaction next, last;
  if (wanted)
    next = (struct k_sigaction){
        wanted->handler, wanted->flags, wanted->restorer, {wanted->mask}};
  long result =
      rtSigaction(number, wanted ? &next : 0, &last, sizeof last.mask);
  if (old && result == 0)
    *old = (struct OldAction){last.handler, last.mask[0], last.flags,
                              last.restorer};
  return result;
}

static long oldSignal(int number, void (*handler)(int)) {
  struct OldAction action = {handler, 0, SA_RESETHAND | SA_NODEFER, 0};
  long result = oldSigaction(number, &action, &action);
  return result ? result : (long)action.handler;
}
#endif

long __signal_call(long number, long a, long b, long c, long d) {
  switch (number) {
#ifdef __i386__
  case SYS_sigaction:
    return oldSigaction(a, (void *)b, (void *)c);
  case SYS_signal:
    return oldSignal(a, (void (*)(int))b);
#endif
  case SYS_sigaltstack:
    return __landing_exchange((void *)a, (void *)b);
  default:
    return rtSigaction(a, (void *)b, (void *)c, d);
  }
}
