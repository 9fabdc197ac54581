// The headers leave the language's own words alone, in old and new dialects.
// RUN: mvx-clang --libc=diet -fsyntax-only -Werror -std=c99 %s
// RUN: mvx-clang --libc=diet -fsyntax-only -Werror -std=gnu23 -m32 %s
// RUN: mvx-clang --libc=diet -fsyntax-only -Werror -D_GNU_SOURCE %s
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/cdefs.h>
#include <syslog.h>
#include <time.h>
#include <utmp.h>

#if defined(inline) || defined(restrict) || defined(__cold__) ||               \
    defined(__hot__)
#error a keyword or an attribute is a macro
#endif

__attribute__((__noinline__)) int own(int Own) { return Own; }
