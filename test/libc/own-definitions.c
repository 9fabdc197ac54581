// A program can define functions of the library, its allocator among them.
// RUN: %flavours %s %t -fno-builtin && %on-each %t
#include "Inputs/expect.h"

#include <stdlib.h>
#include <string.h>

static _Alignas(16) char heap[1 << 16];
static size_t used;

void *malloc(size_t size) {
  char *block = heap + used;
  used += (size + 15) & ~(size_t)15;
  return block;
}
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void *realloc(void *old, size_t size) {
  return old ? memmove(malloc(size), old, size) : malloc(size);
}
void free(void *block) {}

void *memcpy(void *to, const void *from, size_t size) {
  return memmove(to, from, size);
}
int abs(int value) { return 99; }
pid_t getpid(void) { return 5; }

int main(void) {
  EXPECT(isWithin(strdup("text"), heap, sizeof heap));
  FILE *file = fopen("/dev/null", "w");
  EXPECT(isWithin(file, heap, sizeof heap));
  EXPECT(fprintf(file, "%d", abs(1) + getpid()) == 3 && fclose(file) == 0);
}
