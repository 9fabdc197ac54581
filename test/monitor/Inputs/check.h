/* For programs that test themselves. A check that fails in any variant makes
 * that variant write, which is an alarm or else a failure. */
#ifndef MVX_TEST_CHECK_H
#define MVX_TEST_CHECK_H

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline void check(int Holds, int Line) {
  if (Holds)
    return;
  fprintf(stderr, "line %d failed, errno %d\n", Line, errno);
  exit(1);
}

/* A test that needs two programs builds the second with -DWHO=1. */
#ifndef WHO
#define WHO 0
#endif

#define EXPECT(Condition) check(!!(Condition), __LINE__)
#define EXPECT_ERROR(Call, Error) EXPECT((long)(Call) == -1 && errno == (Error))

/* Fills memory with bytes that differ between variants. */
static inline void scribble(void *Start, size_t Size) {
  uintptr_t Noise = (uintptr_t)&Size >> 4 ^ (uintptr_t)&check >> 12;
  for (size_t I = 0; I != Size; ++I)
    ((unsigned char *)Start)[I] = Noise >> I % 16;
}

#endif
