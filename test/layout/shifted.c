// Every kind of object has a different low address byte in every variant.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{mode} =
// DEFINE: %{check} = mvx-cc --diversify=layout %{mode} -O1 %s -o shifted && \
// DEFINE:   %python %S/Inputs/compare_bytes.py ./shifted
//
// REDEFINE: %{mode} = -n 5
// RUN: %{check}
// REDEFINE: %{mode} = --libc=diet -n 9
// RUN: %{check}
// REDEFINE: %{mode} = --libc=diet -m32 -flto
// RUN: %{check}

#include <assert.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The test reads this from each variant's memory.
volatile unsigned char LowBytes[64];
static int Used;

int Set = 1, Zero;
static const int Constant[] = {1, 2, 3};
static __thread int OwnSet = 1, OwnZero;

static void note(const void *Address) { LowBytes[Used++] = (uintptr_t)Address; }

static void *inThread(void *Unused) {
  int Local = 0;
  note(&Local);
  note(&OwnSet);
  note(&OwnZero);
  note(malloc(24));
  return NULL;
}

static void checkAlignedBlocks(void) {
  for (size_t Size = 1; Size < 1 << 20; Size *= 3)
    for (size_t Alignment = 16; Alignment <= 512; Alignment *= 2) {
      void *Block = NULL;
      assert(posix_memalign(&Block, Alignment, Size) == 0);
      assert((volatile uintptr_t){(uintptr_t)Block} % Alignment == 0);
      void *volatile Grown = realloc(memset(Block, 1, Size), 2 * Size);
      free(Grown);
    }
}

int main(int Count, char **Words) {
  const void *Fixed[] = {
      main, note, &Set, &Zero,
      // NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion)
      Constant, "literal", Words, Words[0]};
  for (size_t I = 0; I != sizeof Fixed / sizeof *Fixed; ++I)
    note(Fixed[I]);
  inThread(NULL);
  note(malloc(1 << 20));
  for (int I = 0; I != 2; ++I) {
    pthread_t Thread;
    pthread_create(&Thread, NULL, inThread, NULL);
    pthread_join(Thread, NULL);
  }
  checkAlignedBlocks();
  dprintf(1, "%d\n", Used);
  return getchar() != EOF;
}
