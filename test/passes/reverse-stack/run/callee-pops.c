// SP comes back to the same place after a callee has popped its arguments.
// RUN: %upward -m32 -msse2 -O0 %s -o %t && %t
// RUN: %upward -m32 -msse2 -O2 %s -o %t && %t

#include "../Inputs/check.h"

typedef int Vector __attribute__((vector_size(16)));

// The fourth vector is on the stack, and an int after it leaves 20 bytes there.
__attribute__((stdcall)) APART int pops(Vector A, Vector B, Vector C, Vector D,
                                        int E) {
  return A[0] + B[1] + C[2] + D[3] + E;
}

struct Huge {
  int Values[20000];
};

// More than the 64 KiB that a return instruction can pop.
__attribute__((stdcall)) APART int popsHuge(struct Huge Value) {
  scribble();
  return Value.Values[19999];
}

APART static uintptr_t calleeFrame(void) {
  return ADDRESS(__builtin_frame_address(0));
}

int main(void) {
  Vector Value = {1, 2, 3, (int)opaque(4)};
  uintptr_t Before = calleeFrame();
  EXPECT(pops(Value, Value, Value, Value, 5) == 15);
  EXPECT(calleeFrame() == Before);
  static struct Huge Large = {{[19999] = 7}};
  EXPECT(popsHuge(Large) == 7);
  EXPECT(calleeFrame() == Before);
  return 0;
}
