// The canary sits above the arrays, and probes find the guard region however
// far a frame would jump.
// RUN: %upward -O2 -fstack-protector-strong -fstack-clash-protection %s -o %t
// RUN: %t fits && %exits 134 %t overflows
// RUN: %t frame-fits && %exits 139 %t frame && %exits 139 %t alloca
// RUN: %upward -m32 -fstack-protector-all -fstack-clash-protection %s -o %t
// RUN: %t fits && %exits 134 %t overflows
// RUN: %t frame-fits && %exits 139 %t frame && %exits 139 %t alloca

#include "../Inputs/check.h"
#include <sys/mman.h>

APART static void writeBytes(size_t Count) {
  char Array[16];
  volatile char *Bytes = (char *)ADDRESS(Array);
  for (size_t I = 0; I < Count; ++I)
    Bytes[I] = 'x';
}

enum { Distance = 1 << 20 };

APART static void largeFrame(void) {
  char Array[Distance];
  ADDRESS(Array);
}

APART static void largeAlloca(void) {
  ADDRESS(__builtin_alloca(opaque(Distance)));
}

int main(int Count, char **Arguments) {
  const char *Case = Arguments[1];
  if (!strcmp(Case, "fits") || !strcmp(Case, "overflows")) {
    writeBytes(Case[0] == 'f' ? 16 : 24);
    return 0;
  }
  // One page in the way, which neither function would touch without probes.
  uintptr_t Page = (ADDRESS(&Case) + Distance / 2) & ~(uintptr_t)4095;
  if (strcmp(Case, "frame-fits") != 0)
    EXPECT(mprotect((void *)Page, 4096, PROT_NONE) == 0);
  (Case[0] == 'f' ? largeFrame : largeAlloca)();
  return 0;
}
