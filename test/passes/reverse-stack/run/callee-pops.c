// SP comes back to the same place after a callee has popped aligned arguments.
// RUN: %upward -m32 -msse2 -O0 %s -o %t && %t
// RUN: %upward -m32 -msse2 -O2 %s -o %t && %t

#include "../Inputs/check.h"

typedef int Vector __attribute__((vector_size(16)));

// The fourth vector is on the stack, and an int after it leaves 20 bytes there.
__attribute__((stdcall)) APART int pops(Vector A, Vector B, Vector C, Vector D,
                                        int E) {
  return A[0] + B[1] + C[2] + D[3] + E;
}

APART static uintptr_t calleeFrame(void) {
  return ADDRESS(__builtin_frame_address(0));
}

int main(void) {
  Vector Value = {1, 2, 3, (int)opaque(4)};
  uintptr_t Before = calleeFrame();
  EXPECT(pops(Value, Value, Value, Value, 5) == 15);
  EXPECT(calleeFrame() == Before);
  return 0;
}
