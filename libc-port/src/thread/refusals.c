/* Process-shared locks that would not work: see shared_locks.h. */
#include "fatal.h"
#include "shared_locks.h"

#include <string.h>

void __refuse_glibc_object(const char *what) {
  char line[192];
  char *end = stpcpy(stpcpy(line, "mvx: this process-shared "), what);
  stpcpy(end,
         " is also used by a program on glibc, whose layout for it differs "
         "from diet libc's; build both with the same C library\n");
  __fatal(line);
}

void __refuse_kernel_mutex(void) {
  __fatal("mvx: the monitor supports a process-shared mutex that is robust or "
          "inherits priorities only on glibc, not on diet libc\n");
}
