#ifndef MVX_LIBC_FATAL_H
#define MVX_LIBC_FATAL_H

#include <features.h>

/* Prints a line on standard error and aborts, without using stdio. */
hidden _Noreturn void __fatal(const char *line);

#endif /* MVX_LIBC_FATAL_H */
