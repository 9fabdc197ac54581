/* Maps stacks. The kernel grows only downward ones, so an upward main stack is
 * mapped whole at start-up; its pages cost nothing until they are touched.
 *
 * Small upward frames are several times the size of downward ones. So that the
 * same recursion fits in both, an upward stack has slack beyond the size that
 * the program asked for and is told of:
 *
 *     one page | stack | slack | guard
 */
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
/* The guard is also the room for a limit that is raised later. */
#define MAIN_GUARD_SIZE (IS_64_BIT ? 128 * MIB : 32 * MIB)
/* The smallest downward frame has 16 bytes, and the smallest upward one 80. */
#define SLACK_FACTOR 7
#define MAX_SLACK ((IS_64_BIT ? 8192 : 56) * MIB)
/* Address space counts as ample if this much of it is free. */
#define AMPLE_SIZE ((IS_64_BIT ? 262144 : 512) * MIB)
#define STACK_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK)

static size_t mainSize;
static struct MappedStack mainStack;
/* Whether stacks get slack. Under a limit it would be taken from the heap. */
static int isAmple;

/* What pthread_attr_init() starts from. As in glibc, the size follows
 * RLIMIT_STACK. */
unsigned __default_stacksize = USUAL_SIZE;
unsigned __default_guardsize = 4096;

static int hasAmpleSpace(void) {
  void *probe =
      __mmap(0, AMPLE_SIZE, PROT_READ | PROT_WRITE, STACK_FLAGS, -1, 0);
  return probe != MAP_FAILED && __munmap(probe, AMPLE_SIZE) == 0;
}

static size_t slackFor(size_t size) {
  if (!isAmple)
    return 0;
  return size < MAX_SLACK / SLACK_FACTOR ? size * SLACK_FACTOR : MAX_SLACK;
}

static int map(struct MappedStack *result, size_t size, size_t slack,
               size_t guard) {
  if (size > SIZE_MAX / 2 || guard > SIZE_MAX / 4)
    return ENOMEM;
  size = alignUp(size, PAGE_SIZE);
  guard = alignUp(guard, PAGE_SIZE);
  size_t shift = layoutShift();
  size_t usable = size + alignUp(slack, PAGE_SIZE) + (shift ? PAGE_SIZE : 0);
  size_t total = PAGE_SIZE + usable + guard;
  char *mapping = __mmap(0, total, PROT_NONE, STACK_FLAGS, -1, 0);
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

int __stack_map(struct MappedStack *result, size_t size, size_t guard) {
  /* On i386, slack would leave room for few threads. */
  return map(result, size, IS_64_BIT ? slackFor(size) : 0, guard);
}

size_t __stack_main_size(void) { return mainSize; }

/* Where address space is limited, this gives up guard first and then stack. */
static struct Stack mapMainStack(void) {
  isAmple = hasAmpleSpace();
  size_t size = mainSize;
  size_t guard = isAmple && IS_64_BIT ? MAX_MAIN_SIZE : MAIN_GUARD_SIZE;
  while (map(&mainStack, size, slackFor(size), guard)) {
    if (guard > MIB)
      guard /= 8;
    else if (size > MIN_MAIN_SIZE)
      size /= 2;
    else
      __fatal("fatal error: no memory for the main stack\n");
  }
  return mainStack.stack;
}

/* The stack grows into its guard, and never shrinks. */
void __stack_follow_limit(unsigned long long limit) {
  if (!STACK_GROWS_UP)
    return;
  size_t size = limit < MAX_MAIN_SIZE ? limit : MAX_MAIN_SIZE;
  uintptr_t base = (uintptr_t)mainStack.stack.base;
  size_t most = mainStack.mapping + mainStack.mappingSize -
                MVX_LEAST_GUARD_SIZE - mainStack.stack.base;
  size += slackFor(size);
  uintptr_t start = alignUp(base + mainStack.stack.size, PAGE_SIZE);
  uintptr_t end = alignUp(base + (size < most ? size : most), PAGE_SIZE);
  if (end > start)
    __syscall(SYS_mprotect, start, end - start, PROT_READ | PROT_WRITE);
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
