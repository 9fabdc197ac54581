/* From the entry point to main: the environment and the first thread's storage,
 * then the main stack, then the constructors. */
#include "landing.h"
#include "libc.h"
#include "runtime/order/Order.h"
#include "stack.h"

#include <elf.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

typedef int Main(int argc, char **argv, char **envp);
typedef void Constructor(int argc, char **argv, char **envp);

extern weak hidden Constructor *const __preinit_array_start[],
    *const __preinit_array_end[], *const __init_array_start[],
                                      *const __init_array_end[];

/* Code with atomic operations finds the monitor by a weak reference to this,
 * which would not bring it out of the archive. */
__attribute__((used)) static unsigned long (*const linked)(unsigned long) =
    getauxval;

static struct {
  Main *main;
  int argc;
  char **argv;
} program;

/* For each `ifunc` or `target_clones` function, the linker leaves a slot and a
 * relocation that names the resolver: in the addend, or on i386 in the slot. */
#ifdef __x86_64__
typedef Elf64_Rela Relocation;
#define RELOCATIONS(edge) __rela_iplt_##edge
#define RESOLVER(relocation, slot) ((relocation)->r_addend)
#else
typedef Elf32_Rel Relocation;
#define RELOCATIONS(edge) __rel_iplt_##edge
#define RESOLVER(relocation, slot) (*(slot))
#endif

extern weak hidden const Relocation RELOCATIONS(start)[], RELOCATIONS(end)[];

static void resolveIndirectFunctions(void) {
  for (const Relocation *next = RELOCATIONS(start);
       (uintptr_t)next < (uintptr_t)RELOCATIONS(end); ++next) {
    uintptr_t *slot = (uintptr_t *)next->r_offset;
    *slot = ((uintptr_t (*)(void))RESOLVER(next, slot))();
  }
}

static void construct(Constructor *const *next, Constructor *const *end) {
  for (; (uintptr_t)next < (uintptr_t)end; ++next)
    (*next)(program.argc, program.argv, __environ);
}

static _Noreturn void runProgram(void *unused) {
  resolveIndirectFunctions();
  construct(__preinit_array_start, __preinit_array_end);
  construct(__init_array_start, __init_array_end);
  exit(program.main(program.argc, program.argv, __environ));
}

hidden _Noreturn void __mvx_start(long *kernelSp, Main *main) {
  program.main = main;
  program.argc = (int)kernelSp[0];
  program.argv = (char **)(kernelSp + 1);
  char **environment = program.argv + program.argc + 1;
  __mvx_order_start(auxiliaryVectorAfter(environment));
  __init_libc(environment, program.argv[0]);
  __landing_init_main();
  char *sp = __stack_init_main(kernelSp);
  if (sp)
    __stack_switch(runProgram, 0, sp);
  runProgram(0);
}
