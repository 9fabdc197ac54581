/* The macros that headers written for glibc or BSD expect here. diet libc's own
 * file also redefines `inline`, `restrict` and the names of attributes, which
 * breaks programs that use them. */
#ifndef _SYS_CDEFS_H
#define _SYS_CDEFS_H

#include <features.h>

#ifdef __cplusplus
#define __BEGIN_DECLS extern "C" {
#define __END_DECLS }
#define __THROW throw()
#else
#define __BEGIN_DECLS
#define __END_DECLS
#define __THROW __attribute__((__nothrow__))
#endif
#define __THROWNL __THROW

#define __P(parameters) parameters
#define __CONCAT(left, right) left##right
#define __STRING(text) #text

#endif /* _SYS_CDEFS_H */
