/* The body of both memcpy and memmove, which are separate archive members so
 * that a program can define either one in terms of the other. */
#ifndef MVX_LIBC_MOVE_H
#define MVX_LIBC_MOVE_H

#include "block.h"

#define MOVE_ENDS(Type, to, from, size)                                        \
  do {                                                                         \
    Type head = *(const Type *)(from);                                         \
    Type tail = *(const Type *)((from) + (size) - sizeof(Type));               \
    *(Type *)(to) = head;                                                      \
    *(Type *)((to) + (size) - sizeof(Type)) = tail;                            \
  } while (0)

static inline void moveShort(char *to, const char *from, size_t size) {
  if (size >= BLOCK) {
    MOVE_ENDS(Block, to, from, size);
  } else if (size >= sizeof(Eight)) {
    MOVE_ENDS(Eight, to, from, size);
  } else if (size >= sizeof(Four)) {
    MOVE_ENDS(Four, to, from, size);
  } else if (size) {
    char middle = from[size / 2];
    MOVE_ENDS(char, to, from, size);
    to[size / 2] = middle;
  }
}

static inline void moveBytes(char *to, const char *from, size_t size) {
  if (size <= 2 * BLOCK) {
    moveShort(to, from, size);
  } else if ((uintptr_t)to - (uintptr_t)from < size) {
    Block head = loadBlock(from);
    for (; size > BLOCK; size -= BLOCK)
      storeBlock(to + size - BLOCK, loadBlock(from + size - BLOCK));
    storeBlock(to, head);
  } else if (size >= REP_THRESHOLD && (uintptr_t)from - (uintptr_t)to >= size) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size)::"memory");
  } else {
    Block tail = loadBlock(from + size - BLOCK);
    for (size_t done = 0; done < size - BLOCK; done += BLOCK)
      storeBlock(to + done, loadBlock(from + done));
    storeBlock(to + size - BLOCK, tail);
  }
}

#endif /* MVX_LIBC_MOVE_H */
