/* The waits that each variant makes for itself, outside the monitor's order.
 * Whoever is waited for does no ordered operation meanwhile, so they cannot
 * hold up the order, and the waiter keeps its turn. */
#include "pthread_impl.h"

/* Set by a thread that is about to give up the thread list's lock and end. The
 * kernel clears it once the thread's stack is no longer in use. */
volatile int __thread_is_ending;

void __announce_thread_end(void) { __thread_is_ending = 1; }

void __await_thread_end(void) {
  while (__thread_is_ending)
    __syscall(SYS_futex, &__thread_is_ending, FUTEX_WAIT, 1, 0, MVX_FUTEX_OWN);
}

/* The allocator's stand-ins for __wait and __munmap. */
hidden void __unordered_wait(volatile int *word, volatile int *waiters,
                             int value, int isPrivate) {
  for (int spins = 100; spins && !*waiters && *word == value; --spins)
    a_spin();
  a_inc(waiters);
  while (*word == value)
    __syscall(SYS_futex, word, FUTEX_WAIT | FUTEX_PRIVATE, value, 0,
              MVX_FUTEX_OWN);
  a_dec(waiters);
}

hidden int __unordered_munmap(void *start, size_t size) {
  return __syscall_ret(__syscall(SYS_munmap, start, size));
}
