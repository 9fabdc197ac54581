/* Read first by each header that comes from diet libc. It supplies what they
 * expect from the basic headers, which the port has replaced. */
#ifndef _BITS_DIET_H
#define _BITS_DIET_H

#include <features.h>
#include <sys/cdefs.h>

#define __attribute_dontuse__

#ifndef __WORDSIZE
#ifdef __x86_64__
#define __WORDSIZE 64
#else
#define __WORDSIZE 32
#endif
#endif

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

typedef uint32_t uid32_t;
typedef uint32_t gid32_t;
#endif

#endif /* _BITS_DIET_H */
