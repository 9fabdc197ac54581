// The wrapper of a generator's function passes on its arguments and its result,
// whatever instructions that starts with, and in both word sizes. The variants
// get the same bytes, which are not those of any of them, also in shared memory.
//
// RUN: %cc %s -o %t -O0 && %pair
// RUN: %cc %s -o %t -O2 -fcf-protection -fstack-protector-all && %pair
// RUN: %cc %s -o %t -O0 -m32 && %pair
// RUN: %cc %s -o %t -O2 -m32 -fPIC -fcf-protection && %pair

#include "Inputs/check.h"

#include <sys/mman.h>

enum { Size = 32 };
unsigned char Own[Size];

__attribute__((weak, noinline)) int
EVP_RAND_generate(long A, unsigned char *Bytes, size_t Count, int B, int C,
                  long D, long Result) {
  EXPECT(A == 1 && Count == Size && B == 2 && C == 3 && D == 4);
  scribble(Own, Size);
  memcpy(Bytes, Own, Count);
  return (int)Result;
}

int main(void) {
  unsigned char Bytes[Size];
  EXPECT(EVP_RAND_generate(1, Bytes, Size, 2, 3, 4, -1) == -1);
  EXPECT(memcmp(Bytes, Own, Size) == 0);
  EXPECT(EVP_RAND_generate(1, Bytes, Size, 2, 3, 4, 7) == 7);
  EXPECT(memcmp(Bytes, Own, Size) != 0);
  for (int I = 0; I != Size; ++I)
    printf("%02x", Bytes[I]);

  FILE *File = tmpfile();
  EXPECT(ftruncate(fileno(File), Size) == 0);
  void *Shared =
      mmap(NULL, Size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(File), 0);
  EXPECT(EVP_RAND_generate(1, Shared, Size, 2, 3, 4, 1) == 1);
  EXPECT(fread(Bytes, Size, 1, File) == 1 && !memcmp(Bytes, Shared, Size));
  return 0;
}
