// The runtime's own short memmove, memcmp and strlen agree with glibc's, at every
// length and beside the end of a mapping.
// RUN: %upward -O1 %s -o %t && %t
// RUN: %upward -O1 -S %s -o - | grep -o '__mvx_short_[a-z]*' | sort -u | count 3
// RUN: %upward -O1 -fno-builtin -S %s -o - | not grep __mvx_short

#include "Inputs/both.h"
#include <sys/mman.h>

static void *(*volatile Move)(void *, const void *, size_t) = memmove;
static int (*volatile Compare)(const void *, const void *, size_t) = memcmp;

enum { Page = 4096, Room = 200 };

// The last bytes before a page that cannot be read.
static char *beforeGuard(void) {
  char *Start = mmap(NULL, 2 * Page, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(Start + Page, Page, PROT_NONE);
  return Start + Page - Room;
}

int main(void) {
  char *A = beforeGuard(), *B = beforeGuard();
  srand(1); // NOLINT
  for (int Round = 0; Round < 100000; ++Round) {
    size_t Size = rand() % 80; // NOLINT
    size_t From = Room - Size - rand() % 40,
           To = Room - Size - rand() % 40; // NOLINT
    for (int I = 0; I < Room; ++I)
      A[I] = B[I] = (char)(1 + (I * 7 + Round) % 255);
    EXPECT(opaque((uintptr_t)memmove(A + To, A + From, Size)) ==
           ADDRESS(A + To));
    Move(B + To, B + From, Size);
    EXPECT(Compare(A, B, Room) == 0);

    Move(B + From, A + To, Size);
    B[Room - 1 - rand() % 100] ^= (char)Round; // NOLINT
    EXPECT(memcmp(A + To, B + From, Size) == Compare(A + To, B + From, Size));
    A[To + Size - 1] = 0;
    EXPECT(Size == 0 || strlen(A + To) == Size - 1);
  }
  return 0;
}
