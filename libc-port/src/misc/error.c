/* <error.h>. Everything is weak: many programs have an `error` of their own. */
#include "libc-port/include/error.h"
#include "libc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

weak void (*error_print_progname)(void);
weak unsigned error_message_count;
weak int error_one_per_line;

static void report(int status, int code, const char *file, unsigned line,
                   const char *format, va_list arguments) {
  fflush(stdout);
  flockfile(stderr);
  if (error_print_progname)
    error_print_progname();
  else
    fprintf(stderr, file ? "%s:" : "%s: ", __progname_full);
  if (file)
    fprintf(stderr, "%s:%u: ", file, line);
  vfprintf(stderr, format, arguments);
  fprintf(stderr, "%s%s\n", code ? ": " : "", code ? strerror(code) : "");
  fflush(stderr);
  ++error_message_count;
  funlockfile(stderr);
  if (status)
    exit(status);
}

weak void error(int status, int code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(status, code, 0, 0, format, arguments);
  va_end(arguments);
}

weak void error_at_line(int status, int code, const char *file, unsigned line,
                        const char *format, ...) {
  static const char *lastFile;
  static unsigned lastLine;
  if (error_one_per_line && file) {
    if (lastFile && line == lastLine && strcmp(file, lastFile) == 0)
      return;
    lastFile = file;
    lastLine = line;
  }
  va_list arguments;
  va_start(arguments, format);
  report(status, code, file, line, format, arguments);
  va_end(arguments);
}
