/* Starting and ending a task that has a stack of its own. */
#ifndef MVX_LIBC_TASK_H
#define MVX_LIBC_TASK_H

#include "stack.h"

#include <sys/types.h>

/* What clone() is given, apart from the stack. */
struct CloneRequest {
  int flags;
  pid_t *parentTid;
  void *tls;
  volatile pid_t *childTid;
};

/* The child calls sp[1](sp[0]), which must not return. */
hidden long __task_clone(long flags, void **sp, pid_t *parentTid,
                         volatile pid_t *childTid, void *tls);

/* Unmaps the calling task's own stack and ends the task. All signals must be
 * blocked. */
hidden _Noreturn void __task_unmap_and_exit(void *mapping, size_t size,
                                            int status);

/* Returns the child's id, or a negated error number. */
static inline long startTask(const struct CloneRequest *request,
                             struct Stack stack, void (*function)(void *),
                             void *argument) {
  void **sp = (void **)firstCallSp(stack, ENTRY_ARGUMENTS_SIZE);
  sp[0] = argument;
  sp[1] = (void *)function;
  return __task_clone(request->flags, sp, request->parentTid, request->childTid,
                      request->tls);
}

#endif /* MVX_LIBC_TASK_H */
