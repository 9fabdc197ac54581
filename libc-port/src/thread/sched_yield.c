/* A thread that polls must pass on its turn. */
#include "runtime/order/Order.h"
#include "syscall.h"

#include <sched.h>

int sched_yield(void) {
  return __mvx_order_yield() ? __syscall_ret(__syscall(SYS_sched_yield)) : 0;
}
