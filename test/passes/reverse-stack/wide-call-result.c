// Debug information follows the result of a wide call to its register.
// RUN: %upward -O2 -g -S %s -o - | FileCheck %s

// CHECK: callq wide
// CHECK: DEBUG_VALUE: caller:Result <- $rax

struct Wide {
  long Values[40];
};

long wide(struct Wide);

long caller(const struct Wide *Argument) {
  long Result = wide(*Argument);
  return Result * 5;
}
