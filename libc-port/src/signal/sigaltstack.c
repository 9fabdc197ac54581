/* The program's alternate signal stack. The kernel's own is the landing area,
 * so this one is only recorded there, for deliver.c. */
#define _GNU_SOURCE
#include "landing.h"
#include "sharing.h"
#include "syscall.h"

/* A signal may arrive between any two of these stores. */
static void record(volatile stack_t *to, stack_t stack) {
  to->ss_flags = SS_DISABLE;
  to->ss_sp = stack.ss_sp;
  to->ss_size = stack.ss_size;
  to->ss_flags = stack.ss_flags;
}

static int change(stack_t *alternate, stack_t wanted) {
  int autodisarm = wanted.ss_flags & SS_AUTODISARM;
  int mode = wanted.ss_flags & ~SS_AUTODISARM;
  if (mode == SS_DISABLE)
    wanted = (stack_t){.ss_flags = SS_DISABLE};
  else if (mode != 0 && mode != SS_ONSTACK)
    return -EINVAL;
  else if (wanted.ss_size < MINSIGSTKSZ)
    return -ENOMEM;
  else
    wanted.ss_flags = autodisarm;
  record(alternate, wanted);
  return 0;
}

long __landing_exchange(const stack_t *wanted, stack_t *old) {
  struct Landing *landing = __landing_current();
  if (!landing)
    return -ENOMEM;
  __sharing_save(landing);
  stack_t current = landing->alternate;
  if (isOnStack(&current, (uintptr_t)&current))
    current.ss_flags |= SS_ONSTACK;

  int result = 0;
  if (wanted && (current.ss_flags & SS_ONSTACK))
    result = -EPERM;
  else if (wanted)
    result = change(&landing->alternate, *wanted);
  if (old && result == 0)
    *old = current;
  return result;
}

weak int sigaltstack(const stack_t *wanted, stack_t *old) {
  return __syscall_ret(__landing_exchange(wanted, old));
}
