/* clone. Programs pass the top of the child's stack and not its size, which is
 * of no use to upward code. An upward child therefore gets a stack that is
 * mapped here, and the same program works in both directions. */
#define _GNU_SOURCE
#include "landing.h"
#include "pthread_impl.h"
#include "sharing.h"
#include "task.h"

#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>

#define MAX_STACK_SIZE ((IS_64_BIT ? 1024 : 8) * MIB)

struct Child {
  int (*function)(void *);
  void *argument;
  int flags;
  struct MappedStack memory;
  void *landing;
  unsigned long long mask;
};

/* Such a child outlives the call in its parent's memory. The kernel gives it no
 * alternate stack, and it frees its own mapping. */
static int runsAlongside(int flags) {
  return (flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM;
}

static _Noreturn void runChild(void *argument) {
  struct Child *child = argument;
  if (!(child->flags & (CLONE_VM | CLONE_SETTLS)))
    __pthread_self()->tid = __syscall(SYS_gettid);
  if (runsAlongside(child->flags)) {
    __landing_install(child->landing);
    __restore_sigs(&child->mask);
  }
  int status = child->function(child->argument);
  if (runsAlongside(child->flags)) {
    __block_all_sigs(0);
    __task_unmap_and_exit(child->memory.mapping, child->memory.mappingSize,
                          status);
  }
  for (;;)
    __syscall(SYS_exit, status);
}

static long start(const struct CloneRequest *request, int (*function)(void *),
                  void *argument, char *givenTop) {
  size_t size = STACK_GROWS_UP ? __stack_main_size() : 0;
  size = size < MAX_STACK_SIZE ? size : MAX_STACK_SIZE;
  struct MappedStack memory;
  if (__stack_map(&memory, size + __landing_size() + sizeof(struct Child),
                  THREAD_GUARD_SIZE))
    return -ENOMEM;

  struct Stack stack = memory.stack;
  void *landing = takeFromStack(&stack, __landing_size());
  struct Child *child = (void *)takeFromStack(&stack, sizeof *child);
  if (!STACK_GROWS_UP)
    stack = (struct Stack){givenTop, 0};

  int alongside = runsAlongside(request->flags);
  unsigned long long mask = 0;
  if (alongside)
    __block_all_sigs(&mask);
  *child =
      (struct Child){function, argument, request->flags, memory, landing, mask};
  long result = startTask(request, stack, runChild, child);
  if (alongside)
    __restore_sigs(&mask);
  if (result < 0 || !alongside)
    __munmap(memory.mapping, memory.mappingSize);
  return result;
}

/* For posix_spawn(), which passes no optional arguments. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument,
            ...) {
  struct CloneRequest request = {.flags = flags};
  return start(&request, function, argument, stack);
}

weak int clone(int (*function)(void *), void *stack, int flags, void *argument,
               ...) {
  if (!function || !stack)
    return __syscall_ret(-EINVAL);

  /* Each optional argument is there if it, or a later one, is needed. */
  const int childTidFlags = CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
  const int tlsFlags = CLONE_SETTLS | childTidFlags;
  struct CloneRequest request = {.flags = flags};
  va_list optional;
  va_start(optional, argument);
  if (flags & (CLONE_PARENT_SETTID | CLONE_PIDFD | tlsFlags))
    request.parentTid = va_arg(optional, pid_t *);
  if (flags & tlsFlags)
    request.tls = va_arg(optional, void *);
  if (flags & childTidFlags)
    request.childTid = va_arg(optional, pid_t *);
  va_end(optional);

  int waits = (flags & CLONE_VM) && !runsAlongside(flags);
  if (waits)
    __sharing_begin();
  else if ((flags & (CLONE_VM | CLONE_SIGHAND)) == CLONE_VM)
    __memory_was_shared = 1;
  long result = start(&request, function, argument, stack);
  if (waits)
    __sharing_end();
  return __syscall_ret(result);
}
