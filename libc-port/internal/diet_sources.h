/* Read before each of diet libc's source files. It supplies what they get from
 * those of diet libc's headers that the port has replaced. */
#include <bits/diet.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/time.h>
#include <sys/types.h>
#include <unistd.h>

#define __likely(x) __builtin_expect(!!(x), 1)
#define __unlikely(x) __builtin_expect(!!(x), 0)

#define __libc_open open
#define __libc_close close
#define __libc_write write
#define __libc_fcntl fcntl
