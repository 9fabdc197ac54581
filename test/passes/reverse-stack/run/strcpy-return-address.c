// On an upward stack, an overflow inside a callee runs into that callee's own
// return address. The upward variant alone is hijacked; the pair is stopped.
//
// The input is the address of hijacked() in the upward variant, and the bug
// copies it past the end of a buffer. Both variants read the same input.

// RUN: %upward -O1 -fno-builtin %s -o %t.up
// RUN: mvx-clang --libc=diet -O1 -fno-builtin %s -o %t.down
// RUN: llvm-nm %t.up | awk '$3 == "hijacked" { print $1 }' > %t.address
// RUN: %t.up 2 < %t.address | FileCheck %s --check-prefix=GOOD
// RUN: %t.up 20 < %t.address | FileCheck %s --check-prefix=ALONE
// RUN: mvx-run --variant %t.down --variant %t.up -- 2 < %t.address \
// RUN:   | FileCheck %s --check-prefix=GOOD
// RUN: %exits 86 mvx-run --variant %t.down --variant %t.up -- 20 \
// RUN:   < %t.address > %t.out
// RUN: count 0 < %t.out
// GOOD: copied
// ALONE: hijacked

// With strcpy itself, and text that is no address:
// RUN: %exits 139 %t.up
// RUN: mvx-cc --diversify=stack -O1 -fno-builtin %s -o %t.pair
// RUN: not %t.pair > %t.out
// RUN: count 0 < %t.out

#include "../Inputs/check.h"
#include <unistd.h>

void hijacked(void) {
  write(1, "hijacked\n", 9);
  _exit(0);
}

APART static void copyWords(volatile uintptr_t *To, uintptr_t Word, int Count) {
  while (Count--)
    *To++ = Word;
}

APART static void ownsWords(uintptr_t Word, int Count) {
  uintptr_t Buffer[2];
  copyWords(Buffer, Word, Count);
  ADDRESS(Buffer);
}

APART static void ownsText(void) {
  static char Long[200];
  char Buffer[16];
  memset(Long, 'x', sizeof Long - 1);
  strcpy((char *)ADDRESS(Buffer), Long);
  write(1, "copied\n", 7);
}

int main(int Count, char **Arguments) {
  static char Line[32];
  if (Count < 2) {
    ownsText();
    return 0;
  }
  read(0, Line, sizeof Line - 1);
  ownsWords(strtoul(Line, 0, 16), (int)strtol(Arguments[1], 0, 10));
  write(1, "copied\n", 7);
  return 0;
}
