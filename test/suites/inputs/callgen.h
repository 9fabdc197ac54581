/* What the programs of tools/callgen share with their main program. */
#ifndef CALLGEN_H
#define CALLGEN_H

#include <stdarg.h>

typedef unsigned u32;
typedef unsigned long long u64;

/* Inlined even at -O0, so that a function can be a leaf and its parameters need
 * no address. */
#define HELPER static inline __attribute__((always_inline))

/* Unrolling the loops over large structs would only slow the compiler. */
#define SHORT_CODE _Pragma("clang loop unroll(disable) vectorize(disable)")

#if __has_attribute(musttail)
#define MUST_TAIL __attribute__((musttail))
#else
#define MUST_TAIL
#endif

HELPER u32 spread(u32 Seed) { return (Seed + 1) * 2654435761U; }
HELPER u32 mix(u32 Hash, u32 Value) {
  return ((Hash << 5 | Hash >> 27) ^ Value) * 16777619U + 1;
}

extern u32 sent, received;

/* Always 1, which the compiler cannot know. */
extern volatile int salt;

/* Fills a buffer and counts it as sent; the buffer must have this alignment. */
void paint(char *Buffer, int Size, int Alignment);

/* Counts a buffer as received. */
void inspect(const char *Buffer, int Size);

/* Overwrites the stack that a callee is entitled to. */
void scribble(void);

extern void (*const tests[])(void);

#endif /* CALLGEN_H */
