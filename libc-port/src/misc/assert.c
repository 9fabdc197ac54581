/* A failed assertion, in glibc's words. */
#include "libc.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

_Noreturn void __assert_fail(const char *condition, const char *file, int line,
                             const char *function) {
  fprintf(stderr, "%s%s%s:%d: %s: Assertion `%s' failed.\n", __progname,
          *__progname ? ": " : "", file, line, function, condition);
  fflush(stderr);
  abort();
}
