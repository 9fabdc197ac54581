/* strlen: see block.h. */
#include "block.h"

#include <string.h>

size_t strlen(const char *text) {
  const char *block = blockOf(text);
  unsigned ends = equalBytes(loadBlock(block), repeatByte(0)) >> (text - block);
  if (ends)
    return __builtin_ctz(ends);
  do {
    block += BLOCK;
    ends = equalBytes(loadBlock(block), repeatByte(0));
  } while (!ends);
  return block - text + __builtin_ctz(ends);
}
