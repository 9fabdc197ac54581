/* The note tells the monitor that the program means to start others, even if
 * it is linked without symbols. */
#include "runtime/abi/exec.h"
#include "syscall.h"
#include <unistd.h>

/* The sizes of the owner's name and of the contents, the type, and that name.
 */
__asm__(".pushsection " MVX_EXEC_SECTION ", \"\", @note\n"
        ".balign 4\n"
        ".long 4, 0, 1\n"
        ".asciz \"mvx\"\n"
        ".popsection");

int execve(const char *path, char *const argv[], char *const envp[]) {
  return syscall(SYS_execve, path, argv, envp);
}
