//===- Faults.c - Errors that the allocator sees for itself ---------------===//

#include "runtime/heap/Heap.h"

#include "runtime/abi/agent.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void __mvx_heap_report(const char *what, const void *block) {
  char line[128];
  char *end = stpcpy(stpcpy(stpcpy(line, "heap error: "), what), " 0x");
  for (int shift = (AddressBits - 1) / 4 * 4; shift >= 0; shift -= 4)
    *end++ = "0123456789abcdef"[(uintptr_t)block >> shift & 15];
  *end++ = '\n';
  syscall(MVX_MEET_CALL, MVX_MEET_MARK + MVX_MEET_HEAP_ERROR, line, end - line);
  syscall(SYS_write, STDERR_FILENO, line, end - line);
  abort();
}

void __mvx_heap_check_ends(const char *block, size_t size) {
  if ((uint8_t)block[-1] != FILLER)
    __mvx_heap_report("write just before the block at", block);
  const char *end = block + size;
  do
    if ((uint8_t)*end != FILLER)
      __mvx_heap_report("write past the end of the block at", block);
  while ((uintptr_t)++end % Unit);
}

static void checkSlot(const struct Span *span, unsigned place) {
  const char *start = span->firstSlot + place * span->slotSize;
  unsigned state = span->states[place];
  if (state > Freed)
    __mvx_heap_check_ends(start, span->slotSize - (state - Taken));
  else if ((uint8_t)*start != FILLER ||
           memcmp(start, start + 1, span->slotSize - 1) != 0)
    __mvx_heap_report(WROTE_FREED, start);
}

void __mvx_heap_check_all(void) {
  for (struct Span *span = __mvx_heap_newest_span; span; span = span->older)
    for (unsigned nth = 0; nth < span->carved; ++nth)
      if (span->class == HugeClass)
        __mvx_heap_check_ends(span->firstSlot, span->blockSize);
      else
        checkSlot(span, inOrder(span, nth));
}
