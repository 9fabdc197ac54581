/* Maps stacks. The kernel grows only downward ones, so an upward main stack is
 * mapped whole at start-up; its pages cost nothing until they are touched. */
#define _GNU_SOURCE
#include "stack.h"
#include "fatal.h"
#include "libc.h"
#include "syscall.h"

#include <sys/mman.h>
#include <sys/resource.h>

#define MIB ((size_t)1 << 20)
#define IS_64_BIT (sizeof(void *) == 8)

/* Stands in for an unlimited RLIMIT_STACK. */
#define MAX_MAIN_SIZE (IS_64_BIT ? 16384 * MIB : 512 * MIB)
#define MIN_MAIN_SIZE (MIB / 16)
/* A frame that is larger than the guard could step over it. */
#define MAIN_GUARD_SIZE (IS_64_BIT ? 128 * MIB : 32 * MIB)

struct Stack __main_stack;

int __stack_map(struct MappedStack *result, size_t size, size_t guard) {
  if (size > SIZE_MAX / 2 || guard > SIZE_MAX / 4)
    return ENOMEM;
  size = alignUp(size, PAGE_SIZE);
  guard = alignUp(guard, PAGE_SIZE);
  size_t total = PAGE_SIZE + size + guard;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
  char *mapping = __mmap(0, total, PROT_NONE, flags, -1, 0);
  if (mapping == MAP_FAILED)
    return ENOMEM;
  char *base = mapping + (STACK_GROWS_UP ? PAGE_SIZE : guard);
  if (__mprotect(base, size, PROT_READ | PROT_WRITE)) {
    __munmap(mapping, total);
    return ENOMEM;
  }
  *result = (struct MappedStack){{base, size}, mapping, total};
  return 0;
}

int __stack_map_like_main(struct MappedStack *result) {
  size_t size = __main_stack.size, guard = MAIN_GUARD_SIZE;
  /* Where address space is limited, give up guard first and then stack. */
  while (__stack_map(result, size, guard)) {
    if (guard > MIB)
      guard /= 8;
    else if (size > MIN_MAIN_SIZE)
      size /= 2;
    else
      return ENOMEM;
  }
  return 0;
}

char *__stack_init_main(void *kernelSp) {
  /* Both directions ask, so that they make the same system calls. */
  struct rlimit limit = {8 * MIB, 8 * MIB};
  __syscall(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
  size_t size = limit.rlim_cur < MAX_MAIN_SIZE ? limit.rlim_cur : MAX_MAIN_SIZE;
  __main_stack.size = size < MIN_MAIN_SIZE ? MIN_MAIN_SIZE : size;
  if (!STACK_GROWS_UP) {
    uintptr_t top = alignUp((uintptr_t)kernelSp, PAGE_SIZE);
    __main_stack.base = (char *)(top - __main_stack.size);
    return 0;
  }

  struct MappedStack mapped;
  if (__stack_map_like_main(&mapped))
    __fatal("fatal error: no memory for the main stack\n");
  __main_stack = mapped.stack;
  return firstCallSp(__main_stack, ENTRY_ARGUMENTS_SIZE);
}
