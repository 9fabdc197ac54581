/* memset: see block.h. */
#include "block.h"

#include <string.h>

void *memset(void *memory, int byte, size_t size) {
  char *to = memory;
  if (size >= REP_THRESHOLD) {
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
  } else if (size >= BLOCK) {
    Block block = repeatByte(byte);
    for (size_t done = 0; done < size - BLOCK; done += BLOCK)
      storeBlock(to + done, block);
    storeBlock(to + size - BLOCK, block);
  } else if (size >= sizeof(Four)) {
    Four four = (unsigned char)byte * 0x01010101U;
    size_t inner = size >= 2 * sizeof four ? sizeof four : 0;
    char *last = to + size - sizeof four;
    *(Four *)to = *(Four *)(to + inner) = four;
    *(Four *)last = *(Four *)(last - inner) = four;
  } else if (size) {
    to[0] = to[size / 2] = to[size - 1] = (char)byte;
  }
  return memory;
}
