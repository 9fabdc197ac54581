/* memchr: see block.h. */
#include "block.h"

#include <string.h>

void *memchr(const void *memory, int byte, size_t size) {
  if (!size)
    return 0;
  const char *start = memory, *block = blockOf(start);
  Block wanted = repeatByte(byte);
  unsigned found = equalBytes(loadBlock(block), wanted) >> (start - block);
  size_t at = 0;
  while (!found) {
    block += BLOCK;
    at = block - start;
    if (at >= size)
      return 0;
    found = equalBytes(loadBlock(block), wanted);
  }
  at += __builtin_ctz(found);
  return at < size ? (void *)(start + at) : 0;
}
