// A file mapping for which one variant has no room fails in all.
//
// RUN: %cc %s -o %t && %cc -DWHO=1 %s -o %t.other
// RUN: mvx-run --variant %t --variant %t.other | grep done
// RUN: mvx-run --variant %t.other --variant %t | grep done

#include "Inputs/check.h"

#include <fcntl.h>
#include <sys/mman.h>

static void *reserve(size_t Size, int Flags, int File) {
  return mmap(NULL, Size, PROT_NONE, MAP_PRIVATE | Flags, File, 0);
}

int main(void) {
  // The address space has room for one of these.
  size_t Size = (size_t)1 << 46;
  void *Own = WHO ? reserve(Size, MAP_ANONYMOUS, -1) : NULL;
  int Zero = open("/dev/zero", O_RDONLY);
  EXPECT_ERROR(reserve(Size, 0, Zero), ENOMEM);
  if (Own)
    munmap(Own, Size);
  // The variant that had room has given it back.
  EXPECT(reserve(Size, 0, Zero) != MAP_FAILED);
  puts("done");
}
