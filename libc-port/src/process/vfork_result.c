/* vfork ends by jumping here. It has no stack argument to reuse, so the
 * kernel's result comes in a register. */
#include "sharing.h"
#include "syscall.h"

#ifdef __i386__
__attribute__((regparm(1)))
#endif
hidden long __vfork_result(long result) {
  if (result == 0)
    __sharing_begin();
  else
    __sharing_end();
  return __syscall_ret(result);
}
