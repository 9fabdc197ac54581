/* Stacks of either direction. With the signal frame's placement, this is all
 * that the library's C code knows about the direction. */
#ifndef MVX_LIBC_STACK_H
#define MVX_LIBC_STACK_H

#include "runtime/abi/upward.h"

#include <features.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __REVERSE_STACK__
#define STACK_GROWS_UP 1
#else
#define STACK_GROWS_UP 0
#endif

#define MIB ((size_t)1 << 20)
#define IS_64_BIT (sizeof(void *) == 8)

/* The least guard that a thread's stack gets, unless it asks for none. */
#define THREAD_GUARD_SIZE (IS_64_BIT ? MIB : MVX_LEAST_GUARD_SIZE)

static inline uintptr_t alignUp(uintptr_t value, uintptr_t alignment) {
  return (value + alignment - 1) & -alignment;
}

static inline uintptr_t alignDown(uintptr_t value, uintptr_t alignment) {
  return value & -alignment;
}

/* The usable part of a stack. */
struct Stack {
  char *base; /* The lowest address. */
  size_t size;
};

/* Where SP belongs at the first call on a stack, given the size of that call's
 * stack arguments. Downward, they take the top; upward, the callee's locals
 * follow them and the linkage area precedes them. */
static inline char *firstCallSp(struct Stack stack, size_t arguments) {
  uintptr_t base = (uintptr_t)stack.base;
  if (STACK_GROWS_UP)
    return (char *)alignUp(base + MVX_LINKAGE_SIZE, MVX_STACK_ALIGN);
  return (char *)alignDown(base + stack.size - arguments, MVX_STACK_ALIGN);
}

/* Takes `size` bytes from the end at which a stack starts, out of the way of an
 * overflow. */
static inline char *takeFromStack(struct Stack *stack, size_t size) {
  stack->size -= size;
  if (!STACK_GROWS_UP)
    return stack->base + stack->size;
  stack->base += size;
  return stack->base - size;
}

/* Enough for the arguments of the calls that start a thread or a stack. */
#define ENTRY_ARGUMENTS_SIZE 16

/* A stack that has a mapping to itself, between two inaccessible regions. */
struct MappedStack {
  struct Stack stack;
  char *mapping;
  size_t mappingSize;
};

/* Maps a stack whose growing end meets `guard` inaccessible bytes. Returns 0,
 * or an error number. */
hidden int __stack_map(struct MappedStack *result, size_t size, size_t guard);

/* The size that RLIMIT_STACK gave the main stack. */
hidden size_t __stack_main_size(void);

/* Called when the program has set RLIMIT_STACK, which the kernel applies only
 * to a downward stack. */
hidden void __stack_follow_limit(unsigned long long limit);

/* Records the main thread's stack, and returns the SP at which to use it, or
 * null to stay on the kernel's. */
hidden char *__stack_init_main(void *kernelSp);

/* Calls function(argument) with SP at `sp`. It must not return. */
hidden _Noreturn void __stack_switch(void (*function)(void *), void *argument,
                                     char *sp);

#endif /* MVX_LIBC_STACK_H */
