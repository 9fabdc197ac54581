// Assembly that depends on the stack's direction is refused at its line.
// RUN: not %upward -c %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: not %upward -O2 -flto -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: not test -e %t.o

#include <mvx/upward.h>

// CHECK: error: {{.*}}refuse-assembly.c: {{.*}} file-level {{.*}} 'saver: push %rbx'
__asm__("saver: push %rbx; pop %rbx; ret");

void refused(long Value) {
  // CHECK: refuse-assembly.c:[[@LINE+2]]:{{.*}} error: {{.*}} 'pushq %0'
  __asm__ volatile("nop\n"
                   "pushq %0; popq %%rax" ::"r"(Value)
                   : "rax");
  // CHECK: refuse-assembly.c:[[@LINE+1]]:{{.*}} error: {{.*}} 'call saver'
  __asm__ volatile("call saver");
  // CHECK: refuse-assembly.c:[[@LINE+1]]:{{.*}} error: {{.*}} 'sub $8, %rsp'
  __asm__ volatile("sub $8, %rsp");
  // CHECK: refuse-assembly.c:[[@LINE+1]]:{{.*}} error: {{.*}}-128(%rsp)'
  __asm__ volatile("movq $0, -128(%rsp)");
  // CHECK: refuse-assembly.c:[[@LINE+1]]:{{.*}} error: {{.*}} 'pushfq'
  __asm__ volatile(".byte 0x9c, 0x9d");
  register long SP __asm__("rsp");
  // CHECK: refuse-assembly.c:[[@LINE+1]]:{{.*}} error: {{.*}} 'add $8, %sp'
  __asm__ volatile("add $8, %0" : "+r"(SP));
}

long accepted(long Value) {
  __asm__ volatile("mov %%rsp, %0 # push" : "=r"(Value));
  __asm__ volatile("popcnt %0, %0; lock; orl $0, (%%rsp)" : "+r"(Value));
  __asm__ volatile(".byte 0x0f, 0x31" ::: "eax", "edx");
  __asm__ volatile(MVX_UPWARD_ASM "call saver");
  return Value;
}
