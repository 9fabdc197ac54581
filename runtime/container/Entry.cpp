//===- Entry.cpp - The launcher's first instructions ----------------------===//
//
// A program lists its variants' libraries (see Imports.h), so `ld.so PROGRAM`
// takes it for a dynamically linked one and enters it. A static C library
// cannot start that way, and the monitor needs /proc/self/exe. So the program
// executes itself, which is what ld.so does with other static programs.
//
//===----------------------------------------------------------------------===//

asm(R"(
  .pushsection .text.mvx_entry, "ax"
  .globl mvx_entry
mvx_entry:
  test %rdx, %rdx             # A loader passes a function here; the kernel, 0.
  jz _start

  pop %rax                    # argc
  mov %rsp, %rsi              # argv
  lea 8(%rsp,%rax,8), %rdx    # The environment.
  mov %rdx, %rcx
1:
  add $8, %rcx                # The auxiliary vector follows its null pointer.
  cmpq $0, -8(%rcx)
  jne 1b
2:
  add $16, %rcx
  cmpq $31, -16(%rcx)         # AT_EXECFN, where ld.so has put our path.
  jne 2b
  mov -8(%rcx), %rdi
  mov $59, %eax               # execve
  syscall

  mov $126, %edi              # The shell's status for "cannot execute".
  mov $231, %eax              # exit_group
  syscall
  .popsection
)");
