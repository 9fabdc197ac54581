/* vfork ends by jumping here. It has no stack argument to reuse, so the
 * kernel's result comes in a register. */
#include "syscall.h"

#ifdef __i386__
__attribute__((regparm(1)))
#endif
hidden long __vfork_result(long result) {
  return __syscall_ret(result);
}
