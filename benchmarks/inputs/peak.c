/* Runs a command, and ends its standard error with its peak memory in KiB. A
 * child of a large process would count that process's pages too. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int Count, char **Arguments) {
  if (Count < 2)
    return 2;
  if (fork() == 0) {
    execv(Arguments[1], Arguments + 1);
    _exit(127);
  }
  int Status = 0;
  struct rusage Usage;
  wait4(-1, &Status, 0, &Usage);
  fprintf(stderr, "\n%ld\n", Usage.ru_maxrss);
  return Status != 0;
}
