/* sigaction. The kernel gets __signal_entry as every handler, to be run on the
 * landing area with every signal blocked. In place of a restorer, which the
 * wrapper does not need, it gets the address of the program's action. So a task
 * that shares memory but not handlers, such as a child of vfork(), has actions
 * of its own. SIG_DFL and SIG_IGN go straight to the kernel.
 *
 * abort() and fork() already exclude changes to handlers through __abort_lock,
 * so that lock guards our data too. */
#define _GNU_SOURCE
#include "actions.h"
#include "lock.h"
#include "pthread_impl.h"
#include "sharing.h"

#include <string.h>

/* The last action that any task installed for each signal. */
static const struct Action *latest[_NSIG];

/* Set once any handler can interrupt a system call. */
volatile int __eintr_valid_flag;

volatile int __memory_was_shared;

/* Where it can, this reads under the lock, which is ordered: all variants then
 * run the same handler while another thread is replacing it. */
struct Action __signal_action(int number, const struct SignalFrame *frame) {
  LOCK(__abort_lock);
  const struct Action *action =
      __memory_was_shared ? frame->returnAddress : latest[number];
  UNLOCK(__abort_lock);
  return *action;
}

/* The signals that have ever had a handler. */
void __get_handler_set(sigset_t *set) {
  SignalMask handled = 0;
  for (int number = 1; number < _NSIG; ++number)
    if (latest[number])
      handled |= (SignalMask)1 << (number - 1);
  memcpy(set, &handled, sizeof handled);
}

static int isHandler(void (*handler)(int)) {
  return handler != SIG_DFL && handler != SIG_IGN;
}

/* Records a handler, and turns `kernel` into what to tell the kernel. */
static long wrap(int number, struct k_sigaction *kernel) {
  if (!isHandler(kernel->handler)) {
    kernel->flags &= ~SA_RESTORER;
    kernel->restorer = 0;
    return 0;
  }
  const SignalMask unblockable = 1U << (SIGKILL - 1) | 1U << (SIGSTOP - 1);
  SignalMask mask;
  memcpy(&mask, kernel->mask, sizeof mask);
  const struct Action *action =
      __signal_intern((struct Action){.handler = (void *)kernel->handler,
                                      .flags = kernel->flags,
                                      .mask = mask & ~unblockable,
                                      .restorer = kernel->restorer});
  if (!action)
    return -ENOMEM;
  latest[number] = action;
  if (!(kernel->flags & SA_RESTART))
    __eintr_valid_flag = 1;
  kernel->handler = __signal_entry;
  kernel->flags |= SA_SIGINFO | SA_ONSTACK | SA_RESTORER;
  kernel->restorer = (void *)action;
  memset(kernel->mask, -1, sizeof kernel->mask);
  return 0;
}

/* SA_RESETHAND resets the handler, but not the wrapper's flags and mask. */
static void unwrap(struct k_sigaction *kernel) {
  const unsigned ours = SA_SIGINFO | SA_ONSTACK | SA_RESTORER;
  int wrapped = kernel->handler == __signal_entry;
  int reset = kernel->handler == SIG_DFL && (kernel->flags & ours) == ours;
  if (!wrapped && !reset)
    return;
  const struct Action *action = (void *)kernel->restorer;
  if (wrapped)
    kernel->handler = (void *)action->handler;
  /* The kernel has cleared the flags that it does not know. */
  kernel->flags &= action->flags;
  kernel->restorer = action->restorer;
  memcpy(kernel->mask, &action->mask, sizeof action->mask);
}

static long exchange(int number, const struct k_sigaction *wanted,
                     struct k_sigaction *old) {
  struct k_sigaction kernel;
  if (wanted) {
    kernel = *wanted;
    if (wrap(number, &kernel))
      return -ENOMEM;
  }
  long result = __syscall(SYS_rt_sigaction, number, wanted ? &kernel : 0, old,
                          sizeof(SignalMask));
  if (old && result == 0)
    unwrap(old);
  return result;
}

long __signal_exchange(int number, const struct k_sigaction *wanted,
                       struct k_sigaction *old) {
  SignalMask mask;
  __block_all_sigs(&mask);
  LOCK(__abort_lock);
  long result = exchange(number, wanted, old);
  UNLOCK(__abort_lock);
  __restore_sigs(&mask);
  return result;
}

static int convert(__typeof(exchange) *call, int number,
                   const struct sigaction *wanted, struct sigaction *old) {
  struct k_sigaction next = {0}, last = {0};
  if (wanted) {
    next.handler = wanted->sa_handler;
    next.flags = (unsigned)wanted->sa_flags & ~SA_RESTORER;
    memcpy(next.mask, &wanted->sa_mask, sizeof next.mask);
  }
  long result = call(number, wanted ? &next : 0, old ? &last : 0);
  if (old && result == 0) {
    memset(old, 0, sizeof *old);
    old->sa_handler = last.handler;
    old->sa_flags = (int)last.flags;
    memcpy(&old->sa_mask, last.mask, sizeof last.mask);
  }
  return __syscall_ret(result);
}

/* Without the checks, for the library's own use. posix_spawn() holds the lock
 * already, and installs no handler. */
int __libc_sigaction(int number, const struct sigaction *wanted,
                     struct sigaction *old) {
  int installs = wanted && isHandler(wanted->sa_handler);
  return convert(installs ? __signal_exchange : exchange, number, wanted, old);
}

int __sigaction(int number, const struct sigaction *wanted,
                struct sigaction *old) {
  int reserved = number >= SIGTIMER && number <= SIGSYNCCALL;
  int fixed = wanted && (number == SIGKILL || number == SIGSTOP);
  if (number < 1 || number >= _NSIG || reserved || fixed)
    return __syscall_ret(-EINVAL);
  return convert(__signal_exchange, number, wanted, old);
}

weak_alias(__sigaction, sigaction);
