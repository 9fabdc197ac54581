// Unwind tables are true of a parked SP, in both of their forms.
// RUN: %upward -O2 -c %s -o %t.o
// RUN: llvm-dwarfdump --eh-frame %t.o | FileCheck %s
// RUN: %upward -O2 -g -c %s -o %t.o
// RUN: llvm-dwarfdump --eh-frame %t.o | FileCheck %s --check-prefix=DEBUG

// CHECK: CFA=RSP+16: RBX=[CFA-16]
// CHECK: CFA=RSP-64: RBX=[CFA-16]
// CHECK: CFA=RSP+8:
// DEBUG: CFA=DW_OP_breg7 RSP-64, DW_OP_neg: RBX=[DW_OP_plus_uconst 0x10,

// Debug information never changes the code.
// RUN: %upward -m32 -Oz -c %s -o %t.o
// RUN: %upward -m32 -Oz -g -c %s -o %t.debug.o
// RUN: llvm-objcopy -O binary -j .text %t.o %t.code
// RUN: llvm-objcopy -O binary -j .text %t.debug.o %t.debug.code
// RUN: cmp %t.code %t.debug.code

void other(int, int);

int keeps(int Value) {
  other(1, 2);
  return Value;
}
