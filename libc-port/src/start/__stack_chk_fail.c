/* The stack protector's canary, and the response to a damaged one. */
#include "fatal.h"
#include "pthread_impl.h"

#include <string.h>

uintptr_t __stack_chk_guard;

void __init_ssp(void *entropy) {
  if (entropy)
    memcpy(&__stack_chk_guard, entropy, sizeof __stack_chk_guard);
  /* A zero first byte stops string functions from reading or rewriting it. */
  __stack_chk_guard &= ~(uintptr_t)0xff;
  __pthread_self()->canary = __stack_chk_guard;
}

void __stack_chk_fail(void) {
  __fatal("*** stack smashing detected ***: terminated\n");
}

hidden void __stack_chk_fail_local(void);
weak_alias(__stack_chk_fail, __stack_chk_fail_local);
