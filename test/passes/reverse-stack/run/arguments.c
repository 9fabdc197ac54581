// Stack arguments, in the cases where caller and callee see them differently.
// tools/callgen covers the combinations of types.
// RUN: %run-everywhere %t %s -std=gnu17 -w

#include "../Inputs/check.h"
#include <stdarg.h>

struct Wide {
  long Values[300];
};

APART long sumList(int Count, va_list List) {
  long Sum = 0;
  while (Count--)
    Sum += va_arg(List, long);
  return Sum;
}

APART long sum(int Count, ...) {
  va_list List, Copy;
  va_start(List, Count);
  va_copy(Copy, List);
  scribble();
  long Sum = sumList(Count, List);
  EXPECT(Sum == sumList(Count, Copy));
  va_end(Copy);
  va_end(List);
  return Sum;
}

APART long afterWide(int Size, ...) {
  char Array[Size];
  memset(Array, 0, Size);
  ADDRESS(Array);
  scribble();
  va_list List;
  va_start(List, Size);
  struct Wide Value = va_arg(List, struct Wide);
  long Last = va_arg(List, long);
  va_end(List);
  return Value.Values[0] + Value.Values[299] + Last;
}

APART long seventh(long A, long B, long C, long D, long E, long F, long G) {
  scribble();
  return G;
}

APART long countDown(long A, long B, long C, long D, long E, long F, long Left,
                     long Sum) {
  if (Left == 0)
    return Sum;
  scribble();
  __attribute__((musttail)) return countDown(B, A, C, D, E, F, Left - 1,
                                             Sum + Left);
}

#ifdef __i386__
#define CONVENTION(Name) __attribute__((Name))
#else
#define CONVENTION(Name) __attribute__((ms_abi))
#endif

CONVENTION(stdcall) APART struct Wide popsWide(struct Wide Value, long Add) {
  scribble();
  Value.Values[299] += Add;
  return Value;
}

CONVENTION(fastcall)
APART long popsSome(long A, long B, long C, long D, long E) {
  scribble();
  return A - B + C - D + E;
}

#define TEN 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L, 10L

int main(void) {
  EXPECT(sum(10, TEN) == 55);
  EXPECT(sum(50, TEN, TEN, TEN, TEN, TEN) == 275);

  struct Wide Value = {{[0] = 1, [299] = 20}};
  EXPECT(afterWide((int)opaque(100), Value, 300L) == 321);

  long (*Unprototyped)() = (long (*)())ADDRESS(sum);
  EXPECT(Unprototyped(50, TEN, TEN, TEN, TEN, TEN) == 275);
  Unprototyped = (long (*)())ADDRESS(seventh);
  EXPECT(Unprototyped(TEN, TEN, TEN, TEN) == 7);

  EXPECT(countDown(1, 2, 3, 4, 5, 6, (long)opaque(1000), 0) == 500500);
  for (long I = 0; I < 3; ++I) {
    EXPECT(popsWide(Value, I).Values[299] == 20 + I);
    EXPECT(popsSome(I, 2, 3, 4, 5) == I + 2);
  }
  return 0;
}
