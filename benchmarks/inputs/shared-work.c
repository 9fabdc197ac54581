// Work on shared mappings, for tools/bench shared: shared-work KIND COUNT.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { Megabyte = 1 << 20, Page = 4096, StoredFile = 100 * Megabyte };

static char *share(size_t size, int isFile) {
  int file = isFile ? fileno(tmpfile()) : -1;
  if (isFile && ftruncate(file, (off_t)size) != 0)
    abort();
  void *start = mmap(0, size, PROT_READ | PROT_WRITE,
                     MAP_SHARED | (isFile ? 0 : MAP_ANONYMOUS), file, 0);
  if (start == MAP_FAILED)
    abort();
  return start;
}

static void storeAndCall(char *data, size_t size, size_t count) {
  for (size_t i = 0; i != count; ++i) {
    ++data[i * 2654435761U % size];
    getppid();
  }
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  size_t count = strtoul(argv[2], 0, 10);
  if (strcmp(argv[1], "fill") == 0) {
    memset(share(count * Megabyte, 1), 1, count * Megabyte);
  } else if (strcmp(argv[1], "scatter") == 0) {
    storeAndCall(share(StoredFile, 1), StoredFile, count);
  } else if (strcmp(argv[1], "beside") == 0) {
    for (size_t i = 0; i != count; ++i)
      *share(Page, 0) = 1;
    storeAndCall(share(Page, 1), Page, 20000);
  } else {
    _Atomic long *counter = (_Atomic long *)share(Page, 1);
    for (size_t i = 0; i != count; ++i)
      ++*counter;
  }
}
