/* memcmp: see block.h. */
#include "block.h"

#include <string.h>

int memcmp(const void *first, const void *second, size_t size) {
  const char *left = first, *right = second;
  size_t at = 0;
  for (; size - at >= BLOCK; at += BLOCK) {
    unsigned equal = equalBytes(loadBlock(left + at), loadBlock(right + at));
    if (equal != ALL_BYTES) {
      at += __builtin_ctz(~equal);
      return (unsigned char)left[at] - (unsigned char)right[at];
    }
  }
  while (size - at >= sizeof(Four) &&
         *(const Four *)(left + at) == *(const Four *)(right + at))
    at += sizeof(Four);
  for (; at < size; ++at)
    if (left[at] != right[at])
      return (unsigned char)left[at] - (unsigned char)right[at];
  return 0;
}

/* Compilers call this for a memcmp that is only compared with zero. */
weak_alias(memcmp, bcmp);
