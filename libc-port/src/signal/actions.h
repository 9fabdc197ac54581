/* The program's signal handlers, of which the kernel knows only our wrapper. */
#ifndef MVX_LIBC_SIGNAL_ACTIONS_H
#define MVX_LIBC_SIGNAL_ACTIONS_H

#include "context.h"

struct Action {
  void (*handler)(int, siginfo_t *, void *);
  unsigned flags;
  SignalMask mask;
};

/* The last handler that was installed for a signal. All signals must be
 * blocked. */
hidden struct Action __signal_action(int number);

/* What the kernel is given as every handler. */
hidden void __signal_entry(int number);

/* Calls __signal_deliver(delivery) with SP at `sp`, then resumes the context in
 * `frame`. */
hidden _Noreturn void __signal_switch(void *delivery, struct SignalFrame *frame,
                                      char *sp);

#endif /* MVX_LIBC_SIGNAL_ACTIONS_H */
