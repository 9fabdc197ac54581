/* A thread's landing area: the alternate stack on which the kernel writes every
 * signal frame, since on an upward stack all that lies below SP is live. */
#ifndef MVX_LIBC_LANDING_H
#define MVX_LIBC_LANDING_H

#include <features.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>

/* The start of a landing area. It is found through the kernel, not through
 * thread-local storage, which a child of clone() shares with its parent. */
struct Landing {
  /* What the program gave to sigaltstack(). */
  stack_t alternate;
};

static inline int isOnStack(const stack_t *stack, uintptr_t sp) {
  return !(stack->ss_flags & SS_DISABLE) &&
         sp - (uintptr_t)stack->ss_sp <= stack->ss_size;
}

/* The size of a landing area, a whole number of pages. */
hidden size_t __landing_size(void);

/* Makes `area` the calling thread's landing area. */
hidden void __landing_install(void *area);

hidden void __landing_init_main(void);

/* The calling thread's landing area, or null if it has none. */
hidden struct Landing *__landing_current(void);

/* sigaltstack as the program is to see it. Returns 0, or a negated error. */
hidden long __landing_exchange(const stack_t *wanted, stack_t *old);

#endif /* MVX_LIBC_LANDING_H */
