// The allocator, and the memory functions at every short length and alignment.
// RUN: %flavours %s %t -fno-builtin && %on-each %t
#include "Inputs/expect.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { Page = 4096, Span = 2 * Page };

static unsigned char actual[Span];

static unsigned char pattern(size_t index) { return index * 7 % 251 + 1; }

static void fill(size_t size) {
  for (size_t i = 0; i < size; ++i)
    actual[i] = pattern(i);
}

static void testWriting(size_t to, size_t from, size_t size) {
  size_t end = size + 100;
  volatile int byte = 0x1fe; // Only its low bits count.
  fill(end);
  EXPECT(memmove(actual + to, actual + from, size) == actual + to);
  for (size_t i = 0; i < end; ++i)
    EXPECT(actual[i] == pattern(i - to < size ? i - to + from : i));
  fill(end);
  EXPECT(memset(actual + to, byte, size) == actual + to);
  for (size_t i = 0; i < end; ++i)
    EXPECT(actual[i] == (i - to < size ? 0xfe : pattern(i)));
}

// The bytes touch an inaccessible page, so reading too far faults.
static void testReading(unsigned char *bytes, size_t size) {
  fill(size);
  EXPECT(memcpy(bytes, actual, size) == bytes);
  EXPECT(memcmp(bytes, actual, size) == 0 && !memchr(bytes, 0, size));
  for (size_t i = 0; i < size; i += size < 80 ? 1 : 61) {
    bytes[i] = 0;
    EXPECT(strlen((char *)bytes) == i);
    EXPECT(memchr(bytes, 256, SIZE_MAX) == bytes + i && !memchr(bytes, 0, i));
    EXPECT(memcmp(bytes, actual, size) < 0 && memcmp(actual, bytes, size) > 0);
    EXPECT(memcmp(bytes, actual, i) == 0);
    bytes[i] = actual[i];
  }
}

static void testMemoryFunctions(void) {
  unsigned char *pages =
      mmap(NULL, 3 * Page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(mprotect(pages + Page, Page, PROT_READ | PROT_WRITE) == 0);
  for (size_t size = 0; size <= Page; size += size < 70 ? 1 : 671) {
    for (size_t to = 0; to < 70; to += 3)
      testWriting(to, 33, size);
    testReading(pages + Page, size);
    testReading(pages + Span - size, size);
  }
}

static void testAllocator(void) {
  static struct {
    unsigned char *bytes;
    size_t size;
  } blocks[200];
  uint32_t random = 1;
  for (int round = 0; round < 20000; ++round) {
    random = random * 1664525 + 1013904223;
    size_t slot = (random >> 8) % 200;
    size_t size = 1 + (random >> 12) % (round % 50 ? 500 : 600000);
    unsigned char *bytes = blocks[slot].bytes;
    EXPECT(!bytes || bytes[blocks[slot].size - 1] == slot);
    if (bytes && round % 3 == 0) {
      bytes = realloc(bytes, size); // NOLINT(bugprone-suspicious-realloc-usage)
      EXPECT(bytes[0] == slot);
    } else if (round % 3 == 1) {
      free(bytes);
      bytes = calloc(size, 1);
      EXPECT(bytes[0] == 0 && bytes[size - 1] == 0);
    } else {
      size_t alignment = (size_t)8 << random % 11;
      free(bytes);
      EXPECT(posix_memalign((void **)&bytes, alignment, size) == 0);
      EXPECT((uintptr_t)bytes % alignment == 0);
    }
    EXPECT((uintptr_t)bytes % 16 == 0 && malloc_usable_size(bytes) >= size);
    blocks[slot].bytes = memset(bytes, (int)slot, size);
    blocks[slot].size = size;
  }
  EXPECT((uintptr_t)opaque(aligned_alloc(64, 64)) % 64 == 0);
  EXPECT((uintptr_t)opaque(memalign(Page, 1)) % Page == 0);
  EXPECT(!malloc(SIZE_MAX) && errno == ENOMEM);
  EXPECT(!calloc(SIZE_MAX / 2, 3));
}

int main(void) {
  testMemoryFunctions();
  testAllocator();
}
