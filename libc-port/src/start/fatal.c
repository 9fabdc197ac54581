/* The library's last words. */
#include "fatal.h"
#include "syscall.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void __fatal(const char *line) {
  __syscall(SYS_write, STDERR_FILENO, line, strlen(line));
  abort();
}
