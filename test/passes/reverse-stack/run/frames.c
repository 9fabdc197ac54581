// alloca, variable-length arrays, over-aligned locals and very large frames.
// RUN: %run-everywhere %t %s
// These tunings rewrite moves as LEAs, and LEAs as additions.
// RUN: %upward -m32 -O2 -mtune=atom %s -o %t && %t
// RUN: %upward -O2 -mtune=silvermont %s -o %t && %t

#include "../Inputs/check.h"

APART static void fill(char *Bytes, size_t Size, int Value) {
  memset(Bytes, Value, Size);
}

APART static int holds(const char *Bytes, size_t Size, int Value) {
  scribble();
  while (Size--)
    if (Bytes[Size] != Value)
      return 0;
  return 1;
}

APART static void allocas(size_t Size) {
  char Fixed[24], *Blocks[8];
  fill(Fixed, sizeof Fixed, 9);
  for (int I = 0; I < 8; ++I) {
    Blocks[I] = __builtin_alloca(Size + I);
    fill(Blocks[I], Size + I, I);
    EXPECT(ADDRESS(Blocks[I]) % 16 == 0);
    EXPECT(ADDRESS(Blocks[I]) >= (I ? ADDRESS(Blocks[I - 1] + Size + I - 1)
                                    : ADDRESS(Fixed + sizeof Fixed)));
  }
  for (int I = 0; I < 8; ++I)
    EXPECT(holds(Blocks[I], Size + I, I));
  EXPECT(holds(Fixed, sizeof Fixed, 9));
}

APART static void scopes(size_t Size) {
  uintptr_t First = 0;
  for (int I = 0; I < 100; ++I) {
    char Array[Size];
    fill(Array, Size, I);
    First = First ? First : ADDRESS(Array);
    EXPECT(ADDRESS(Array) == First && holds(Array, Size, I));
  }
}

APART static void aligned(size_t Size, int A, int B, int C, int D, int E,
                          int F) {
  _Alignas(256) char Fixed[100];
  char *Block = __builtin_alloca_with_align(Size, 128 * 8);
  fill(Fixed, sizeof Fixed, 1);
  fill(Block, Size, 2);
  EXPECT(ADDRESS(Fixed) % 256 == 0 && ADDRESS(Block) % 128 == 0);
  EXPECT(holds(Fixed, sizeof Fixed, 1) && holds(Block, Size, 2));
  EXPECT(A + B + C + D + E + F == 21);
}

// With regparm, the register that probing borrows holds an argument.
#ifdef __i386__
__attribute__((regparm(3)))
#endif
APART int large(int A, int B, int C) {
  char Array[5 << 20];
  fill(Array, sizeof Array, 3);
  return holds(Array, sizeof Array, 3) ? A * 100 + B * 10 + C : 0;
}

static void *Landing[5];

APART static void jump(void) { __builtin_longjmp(Landing, 1); }

APART static void builtinSetjmp(size_t Size) {
  _Alignas(64) char Fixed[64];
  char *volatile Block = __builtin_alloca(Size);
  fill(Fixed, sizeof Fixed, 4);
  fill(Block, Size, 5);
  if (!__builtin_setjmp(Landing))
    jump();
  EXPECT(holds(Fixed, sizeof Fixed, 4) && holds(Block, Size, 5));
}

APART static int computedGoto(int Steps, size_t Size) {
  static void *const Labels[] = {&&Done, &&Again};
  char *Block = __builtin_alloca(Size);
  int Count = 0;
Again:
  fill(Block, Size, ++Count);
  goto *Labels[opaque(Count < Steps)];
Done:
  return holds(Block, Size, Steps);
}

int main(void) {
  for (size_t Size = 1; Size < 30000; Size = Size * 3 + 1) {
    allocas(opaque(Size));
    scopes(opaque(Size));
    aligned(opaque(Size), (int)opaque(1), (int)opaque(2), (int)opaque(3),
            (int)opaque(4), (int)opaque(5), (int)opaque(6));
  }
  EXPECT(large((int)opaque(1), (int)opaque(2), (int)opaque(3)) == 123);
  builtinSetjmp(opaque(40));
  EXPECT(computedGoto(5, opaque(40)));
  return 0;
}
