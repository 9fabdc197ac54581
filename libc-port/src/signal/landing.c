/* Sets up landing areas: see landing.h. */
#define _GNU_SOURCE
#include "landing.h"
#include "fatal.h"
#include "libc.h"
#include "stack.h"
#include "syscall.h"

#include <elf.h>
#include <sys/mman.h>

/* Covers AVX-512, for kernels that are too old to say how large a frame is. */
#define FALLBACK_FRAME_SIZE 4096
/* The header, and the frames of the code that moves a signal frame away. */
#define WORKING_SIZE 4096

static size_t kernelFrameSize(void) {
  for (size_t *entry = libc.auxv; entry[0]; entry += 2)
    if (entry[0] == AT_MINSIGSTKSZ && entry[1] > FALLBACK_FRAME_SIZE)
      return entry[1];
  return FALLBACK_FRAME_SIZE;
}

size_t __landing_size(void) {
  return alignUp(kernelFrameSize() + WORKING_SIZE, PAGE_SIZE);
}

void __landing_install(void *area) {
  *(struct Landing *)area = (struct Landing){.alternate.ss_flags = SS_DISABLE};
  stack_t stack = {.ss_sp = area, .ss_size = __landing_size()};
  if (__syscall(SYS_sigaltstack, &stack, 0))
    __fatal("fatal error: cannot set up a stack for signals\n");
}

void __landing_init_main(void) {
  void *area = __mmap(0, __landing_size(), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED)
    __fatal("fatal error: no memory for a stack for signals\n");
  __landing_install(area);
}

struct Landing *__landing_current(void) {
  stack_t stack = {0};
  __syscall(SYS_sigaltstack, 0, &stack);
  return stack.ss_sp;
}
