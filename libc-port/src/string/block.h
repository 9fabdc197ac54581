/* Sixteen bytes at a time, with SSE2, for the hot memory and string functions.
 * Short lengths are done by two accesses that may overlap, without a loop. */
#ifndef MVX_LIBC_BLOCK_H
#define MVX_LIBC_BLOCK_H

#include <stddef.h>
#include <stdint.h>

#define BLOCK 16
#define ALL_BYTES 0xffffU
/* From this length on, `rep movsb` and `rep stosb` repay their start-up. */
#define REP_THRESHOLD 2048

typedef char Block __attribute__((vector_size(BLOCK), aligned(1), may_alias));
typedef uint64_t Eight __attribute__((aligned(1), may_alias));
typedef uint32_t Four __attribute__((aligned(1), may_alias));

static inline Block loadBlock(const char *from) { return *(const Block *)from; }

static inline void storeBlock(char *to, Block block) { *(Block *)to = block; }

static inline Block repeatByte(int byte) { return (Block){0} + (char)byte; }

/* Bit i is set if byte i of the two is equal. */
static inline unsigned equalBytes(Block left, Block right) {
  return __builtin_ia32_pmovmskb128(left == right);
}

/* An aligned block never crosses a page, so it can be read even if only one of
 * its bytes belongs to the string. */
static inline const char *blockOf(const char *byte) {
  return (const char *)((uintptr_t)byte & -BLOCK);
}

#endif /* MVX_LIBC_BLOCK_H */
