/* sigaction. A handler is kept in a table, and the kernel gets __signal_entry,
 * to be run on the landing area with every signal blocked. SIG_DFL and SIG_IGN
 * go straight to the kernel and leave the table alone, so the child of vfork()
 * or posix_spawn() can reset handlers without harming its parent.
 *
 * abort() and fork() already exclude changes to handlers through __abort_lock,
 * so that lock guards the table too. */
#define _GNU_SOURCE
#include "actions.h"
#include "ksigaction.h"
#include "lock.h"
#include "pthread_impl.h"

#include <string.h>

static struct Action actions[_NSIG];

/* Set once any handler can interrupt a system call. */
volatile int __eintr_valid_flag;

struct Action __signal_action(int number) {
  LOCK(__abort_lock);
  struct Action action = actions[number];
  UNLOCK(__abort_lock);
  return action;
}

/* The signals that have ever had a handler. */
void __get_handler_set(sigset_t *set) {
  SignalMask handled = 0;
  for (int number = 1; number < _NSIG; ++number)
    if (actions[number].handler)
      handled |= (SignalMask)1 << (number - 1);
  memcpy(set, &handled, sizeof handled);
}

/* Records a handler, and says what to tell the kernel. */
static struct k_sigaction wrap(int number, const struct sigaction *wanted) {
  const SignalMask unblockable = 1U << (SIGKILL - 1) | 1U << (SIGSTOP - 1);
  struct k_sigaction kernel = {
      .handler = wanted->sa_handler,
      .flags = (unsigned)wanted->sa_flags & ~SA_RESTORER,
  };
  SignalMask mask;
  memcpy(&mask, &wanted->sa_mask, sizeof mask);
  if (wanted->sa_handler != SIG_DFL && wanted->sa_handler != SIG_IGN) {
    actions[number] = (struct Action){wanted->sa_sigaction, kernel.flags,
                                      mask & ~unblockable};
    if (!(kernel.flags & SA_RESTART))
      __eintr_valid_flag = 1;
    kernel.handler = __signal_entry;
    kernel.flags |= SA_SIGINFO | SA_ONSTACK | SA_RESTORER;
    kernel.restorer = __restore_rt;
    mask = ~(SignalMask)0;
  }
  memcpy(kernel.mask, &mask, sizeof mask);
  return kernel;
}

static struct sigaction unwrap(const struct k_sigaction *kernel,
                               const struct Action *recorded) {
  struct sigaction seen;
  memset(&seen, 0, sizeof seen);
  seen.sa_handler = kernel->handler;
  seen.sa_flags = (int)kernel->flags;
  memcpy(&seen.sa_mask, kernel->mask, sizeof(SignalMask));
  /* SA_RESETHAND resets the handler, but not the wrapper's flags and mask. */
  if (kernel->flags & SA_RESTORER) {
    seen.sa_flags = (int)recorded->flags;
    memcpy(&seen.sa_mask, &recorded->mask, sizeof(SignalMask));
  }
  if (kernel->handler == __signal_entry)
    seen.sa_sigaction = recorded->handler;
  return seen;
}

/* Without the lock and the checks, for the library's own use. */
int __libc_sigaction(int number, const struct sigaction *wanted,
                     struct sigaction *old) {
  struct Action recorded = actions[number];
  struct k_sigaction kernel, kernelOld = {0};
  if (wanted)
    kernel = wrap(number, wanted);
  long result = __syscall(SYS_rt_sigaction, number, wanted ? &kernel : 0,
                          old ? &kernelOld : 0, sizeof(SignalMask));
  if (old && result == 0)
    *old = unwrap(&kernelOld, &recorded);
  return __syscall_ret(result);
}

int __sigaction(int number, const struct sigaction *wanted,
                struct sigaction *old) {
  int reserved = number >= SIGTIMER && number <= SIGSYNCCALL;
  int fixed = wanted && (number == SIGKILL || number == SIGSTOP);
  if (number < 1 || number >= _NSIG || reserved || fixed)
    return __syscall_ret(-EINVAL);

  SignalMask mask;
  __block_all_sigs(&mask);
  LOCK(__abort_lock);
  int result = __libc_sigaction(number, wanted, old);
  UNLOCK(__abort_lock);
  __restore_sigs(&mask);
  return result;
}

weak_alias(__sigaction, sigaction);
