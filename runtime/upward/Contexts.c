//===- Contexts.c - makecontext and fortified longjmp ---------------------===//

#include "runtime/upward/Replaced.h"

#include <setjmp.h>
#include <ucontext.h>

/// Called on the way to makecontext, by Replaced.S.
void __mvx_note_context(const ucontext_t *context) {
  struct Range region = {(uintptr_t)context->uc_stack.ss_sp,
                         context->uc_stack.ss_size};
  __mvx_note_stack(region);
  __mvx_forget_stack(region);
}

_Noreturn void __longjmp_chk(jmp_buf target, int value);

/// glibc allows a jump to a lower address only from the alternate stack, but it
/// asks the kernel, which knows only of the landing area.
_Noreturn void REPLACEMENT(__longjmp_chk)(jmp_buf target, int value) {
  if (holds(alternateStack(), (uintptr_t)&value))
    siglongjmp(target, value);
  NEXT(__longjmp_chk)(target, value);
  __builtin_unreachable();
}
