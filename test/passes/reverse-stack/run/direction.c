// The stack really grows upward, and objects keep their inner layout.
// RUN: %run-everywhere %t %s
// RUN: %upward -O2 -flto %s -o %t && %t
// RUN: %upward -m32 -O2 -flto=thin %s -o %t && %t

#include "../Inputs/check.h"

static uintptr_t readSP(void) {
  uintptr_t SP;
#ifdef __i386__
  __asm__ volatile("mov %%esp, %0" : "=r"(SP));
#else
  __asm__ volatile("mov %%rsp, %0" : "=r"(SP));
#endif
  return SP;
}

APART static void descend(int Depth, uintptr_t CallerLocal,
                          uintptr_t CallerSP) {
  struct {
    int First, Second[2];
  } Local;
  EXPECT(ADDRESS(&Local) > CallerLocal);
  EXPECT(readSP() > CallerSP);
  EXPECT(ADDRESS(&Local.Second[1]) == ADDRESS(&Local.First) + 8);
  EXPECT(ADDRESS(__builtin_frame_address(0)) < ADDRESS(&Local));
  if (Depth > 0)
    descend(Depth - 1, ADDRESS(&Local), readSP());
  ADDRESS(&Local);
}

APART static void inner(void *OuterFrame, void *OuterReturn) {
#pragma clang diagnostic ignored "-Wframe-address"
  EXPECT(__builtin_frame_address(1) == OuterFrame);
  EXPECT(__builtin_return_address(1) == OuterReturn);
}

APART static void outer(void) {
  inner(__builtin_frame_address(0), __builtin_return_address(0));
  scribble();
}

int main(void) {
#ifndef __REVERSE_STACK__
  EXPECT(!"__REVERSE_STACK__ is defined");
#endif
  descend(10, 0, 0);
  outer();
  return 0;
}
