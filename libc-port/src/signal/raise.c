/* raise. It asks the kernel who is calling, because a child of vfork() or
 * clone() shares its parent's thread descriptor. */
#include "syscall.h"

#include <signal.h>

int raise(int number) {
  long process = __syscall(SYS_getpid);
  return syscall(SYS_tgkill, process, __syscall(SYS_gettid), number);
}
