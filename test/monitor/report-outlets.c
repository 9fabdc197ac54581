// A report reaches standard error, whatever kind of file that is, or else a
// file of its own. Yet the monitor keeps no pipe or socket open that the
// program has closed.
//
// RUN: %cc %S/Inputs/confine.c -o %t.confine
// RUN: %cc %s -o %t && %cc -DWHO=1 %s -o %t.other
// RUN: rm -rf %t.folder && mkdir %t.folder
// RUN: %python %S/Inputs/outlets.py %t.confine %t %t.other %t.folder

#include "Inputs/check.h"

#include <fcntl.h>
#include <sys/syscall.h>

int main(int Argc, char **Argv) {
  const char *Case = Argv[1];
  if (!strcmp(Case, "close"))
    close(STDERR_FILENO);
  if (!strcmp(Case, "null"))
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  if (!strcmp(Case, "range") && syscall(SYS_close_range, 2, ~0U, 0) != 0)
    close(STDERR_FILENO);
  if (!strcmp(Case, "exec")) {
    fcntl(STDERR_FILENO, F_SETFD, FD_CLOEXEC);
    execl("/proc/self/exe", Argv[0], "open", NULL);
  }
  if (!strcmp(Case, "alone"))
    execl("/bin/sh", "sh", "-c", "exec 2>&-; read line; :", NULL);
  // The last to have it ends without closing it.
  if (!strcmp(Case, "child")) {
    int Gate[2];
    EXPECT(pipe(Gate) == 0);
    if (fork() == 0)
      _exit(read(Gate[0], Gate, 1));
    close(STDERR_FILENO);
    write(Gate[1], "", 1);
  }
  char Byte;
  read(STDIN_FILENO, &Byte, 1);
  write(STDOUT_FILENO, WHO ? "1" : "0", 1);
}
