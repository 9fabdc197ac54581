/* From the entry point to main: the environment and the first thread's storage,
 * then the main stack, then the constructors. */
#include "landing.h"
#include "libc.h"
#include "stack.h"

#include <stdlib.h>
#include <unistd.h>

typedef int Main(int argc, char **argv, char **envp);
typedef void Constructor(int argc, char **argv, char **envp);

extern weak hidden Constructor *const __preinit_array_start[],
    *const __preinit_array_end[], *const __init_array_start[],
                                      *const __init_array_end[];

static struct {
  Main *main;
  int argc;
  char **argv;
} program;

static void construct(Constructor *const *next, Constructor *const *end) {
  for (; (uintptr_t)next < (uintptr_t)end; ++next)
    (*next)(program.argc, program.argv, __environ);
}

static _Noreturn void runProgram(void *unused) {
  construct(__preinit_array_start, __preinit_array_end);
  construct(__init_array_start, __init_array_end);
  exit(program.main(program.argc, program.argv, __environ));
}

hidden _Noreturn void __mvx_start(long *kernelSp, Main *main) {
  program.main = main;
  program.argc = (int)kernelSp[0];
  program.argv = (char **)(kernelSp + 1);
  __init_libc(program.argv + program.argc + 1, program.argv[0]);
  __landing_init_main();
  char *sp = __stack_init_main(kernelSp);
  if (sp)
    __stack_switch(runProgram, 0, sp);
  runProgram(0);
}
