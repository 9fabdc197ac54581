/* Maps stacks. The kernel grows only downward ones, so an upward main stack is
 * mapped whole at start-up; its pages cost nothing until they are touched. */
#define _GNU_SOURCE
#include "stack.h"
#include "fatal.h"
#include "layout_shift.h"
#include "pthread_impl.h"

#include <sys/mman.h>
#include <sys/resource.h>

#define USUAL_SIZE (8 * MIB)
/* Stands in for an unlimited RLIMIT_STACK. */
#define MAX_MAIN_SIZE ((IS_64_BIT ? 16384 : 512) * MIB)
#define MIN_MAIN_SIZE (MIB / 16)
/* A frame that is larger than the guard could step over it. */
#define MAIN_GUARD_SIZE (IS_64_BIT ? 128 * MIB : 32 * MIB)

static size_t mainSize;

/* What pthread_attr_init() starts from. As in glibc, the size follows
 * RLIMIT_STACK. */
unsigned __default_stacksize = USUAL_SIZE;
unsigned __default_guardsize = 4096;

int __stack_map(struct MappedStack *result, size_t size, size_t guard) {
  if (size > SIZE_MAX / 2 || guard > SIZE_MAX / 4)
    return ENOMEM;
  size = alignUp(size, PAGE_SIZE);
  guard = alignUp(guard, PAGE_SIZE);
  size_t shift = layoutShift(), usable = size + (shift ? PAGE_SIZE : 0);
  size_t total = PAGE_SIZE + usable + guard;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
  char *mapping = __mmap(0, total, PROT_NONE, flags, -1, 0);
  if (mapping == MAP_FAILED)
    return ENOMEM;
  char *base = mapping + (STACK_GROWS_UP ? PAGE_SIZE : guard);
  if (__mprotect(base, usable, PROT_READ | PROT_WRITE)) {
    __munmap(mapping, total);
    return ENOMEM;
  }
  *result = (struct MappedStack){{base + shift, size}, mapping, total};
  return 0;
}

size_t __stack_main_size(void) { return mainSize; }

/* Where address space is limited, this gives up guard first and then stack. */
static struct Stack mapMainStack(void) {
  struct MappedStack mapped;
  size_t size = mainSize, guard = MAIN_GUARD_SIZE;
  while (__stack_map(&mapped, size, guard)) {
    if (guard > MIB)
      guard /= 8;
    else if (size > MIN_MAIN_SIZE)
      size /= 2;
    else
      __fatal("fatal error: no memory for the main stack\n");
  }
  return mapped.stack;
}

static void chooseSizes(void) {
  /* Both directions ask, so that they make the same system calls. */
  struct rlimit limit = {USUAL_SIZE, USUAL_SIZE};
  __syscall(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
  mainSize = limit.rlim_cur < MAX_MAIN_SIZE ? limit.rlim_cur : MAX_MAIN_SIZE;
  if (mainSize < MIN_MAIN_SIZE)
    mainSize = MIN_MAIN_SIZE;
  if (mainSize < MAX_MAIN_SIZE && mainSize < UINT_MAX)
    __default_stacksize = mainSize;
}

char *__stack_init_main(void *kernelSp) {
  chooseSizes();
  char *kernelTop = (char *)alignUp((uintptr_t)kernelSp, PAGE_SIZE);
  struct Stack stack = {kernelTop - mainSize, mainSize};
  if (STACK_GROWS_UP)
    stack = mapMainStack();
  __pthread_self()->stack = stack.base + stack.size;
  __pthread_self()->stack_size = stack.size;
  return STACK_GROWS_UP ? firstCallSp(stack, ENTRY_ARGUMENTS_SIZE) : 0;
}
