// Ported assembly, as docs/reverse-stack.md describes it, and assembly that
// takes the frame pointer.
// RUN: %run-everywhere %t %s %S/../Inputs/ported.S

#include "../Inputs/check.h"
#include <mvx/upward.h>

long applyTwice(long (*Function)(long), long Value);

APART static long triple(long Value) {
  scribble();
  return 3 * Value;
}

APART static long pushesInLeaf(long Value) {
  volatile long Local = 5;
  __asm__ volatile(MVX_UPWARD_ASM "push %0; push %0; pop %0; pop %0"
                   : "+r"(Value));
  return Value + Local;
}

APART static long takesFramePointer(long Value) {
  volatile long Local = Value;
  ADDRESS(__builtin_frame_address(0));
  __asm__ volatile("xor %%ebp, %%ebp" ::: "ebp");
  return Local;
}

int main(void) {
  EXPECT(applyTwice(triple, 2) == 18);
  EXPECT(pushesInLeaf((long)opaque(1)) == 6);
  EXPECT(takesFramePointer((long)opaque(7)) == 7);
  return 0;
}
