// An object keeps an alignment that is larger than a huge page.
//
// RUN: mvx-cc --diversify=layout %s -o %t && %t && %t && %t

#include <stdint.h>

enum { Alignment = 1 << 24 };

_Alignas(Alignment) char Aligned[8];

int main(void) {
  volatile uintptr_t Address = (uintptr_t)Aligned;
  return Address % Alignment != 0;
}
