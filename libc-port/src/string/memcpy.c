/* memcpy: see move.h. */
#include "move.h"

#include <string.h>

void *memcpy(void *to, const void *from, size_t size) {
  moveBytes(to, from, size);
  return to;
}
