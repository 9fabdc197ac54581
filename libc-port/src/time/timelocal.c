/* Weak, because portable programs bring their own. */
#define _GNU_SOURCE
#include <time.h>

weak time_t timelocal(struct tm *time) { return mktime(time); }
