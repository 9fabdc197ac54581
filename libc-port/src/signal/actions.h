/* The program's signal handlers, of which the kernel knows only our wrapper. */
#ifndef MVX_LIBC_SIGNAL_ACTIONS_H
#define MVX_LIBC_SIGNAL_ACTIONS_H

#include "context.h"
#include "ksigaction.h"

struct Action {
  void (*handler)(int, siginfo_t *, void *);
  unsigned flags;
  SignalMask mask;
  void (*restorer)(void);
  const struct Action *next;
};

/* An action that equals `wanted`, and is never changed or freed; or null, for
 * lack of memory. The caller holds __abort_lock. */
hidden const struct Action *__signal_intern(struct Action wanted);

/* The action for a signal that has arrived. All signals must be blocked. */
hidden struct Action __signal_action(int number,
                                     const struct SignalFrame *frame);

/* rt_sigaction as the program is to see it, for a signal that can be caught. */
hidden long __signal_exchange(int number, const struct k_sigaction *wanted,
                              struct k_sigaction *old);

/* What the kernel is given as every handler. */
hidden void __signal_entry(int number);

/* Calls __signal_deliver(delivery) with SP at `sp`, then resumes the context in
 * `frame`. */
hidden _Noreturn void __signal_switch(void *delivery, struct SignalFrame *frame,
                                      char *sp);

#endif /* MVX_LIBC_SIGNAL_ACTIONS_H */
