//===- Creation.c - Threads are created in the leader's order -------------===//
//
// ASan's pthread_create holds a lock of its own while it calls the C library's.
// If two threads took that in opposite orders in two variants, each would wait
// for the other at clone(). So an ordered lock is taken first, above ASan.
//
//===----------------------------------------------------------------------===//

#include "runtime/abi/agent.h"
#include "runtime/abi/order.h"

#include <errno.h>
#include <sys/auxv.h>

int __interceptor_pthread_create(void *thread, const void *attributes,
                                 void *function, void *argument);

int createInOrder(void *thread, const void *attributes, void *function,
                  void *argument) __asm__("pthread_create");

int createInOrder(void *thread, const void *attributes, void *function,
                  void *argument) {
  int saved = errno;
  const struct mvx_process *process = (void *)getauxval(MVX_AT_PROCESS);
  errno = saved;
  mvx_order_creation *bracket = 0;
  if (process && process->version == MVX_AGENT_VERSION)
    bracket = (mvx_order_creation *)(uintptr_t)process->order_creation;

  if (bracket)
    bracket(1);
  int error =
      __interceptor_pthread_create(thread, attributes, function, argument);
  if (bracket)
    bracket(0);
  return error;
}
