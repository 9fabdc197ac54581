/* The signal mask's part in setjmp and longjmp. As in glibc, every kind of
 * longjmp restores the mask if, and only if, it was saved. */
#include "syscall.h"

#include <setjmp.h>
#include <signal.h>

hidden _Noreturn void __restore_jump(jmp_buf buffer, int value);

/* sigsetjmp ends by jumping here. */
hidden int __save_jump_mask(jmp_buf buffer) {
  __syscall(SYS_rt_sigprocmask, SIG_BLOCK, 0, buffer->__ss, _NSIG / 8);
  return 0;
}

static _Noreturn void jump(jmp_buf buffer, int value) {
  if (buffer->__fl)
    __syscall(SYS_rt_sigprocmask, SIG_SETMASK, buffer->__ss, 0, _NSIG / 8);
  __restore_jump(buffer, value ? value : 1);
}

weak_alias(jump, longjmp);
weak_alias(jump, _longjmp);
weak_alias(jump, siglongjmp);
