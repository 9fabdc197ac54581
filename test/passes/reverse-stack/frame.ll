; SP rises by LEA past the locals and the linkage area; calls need no more.
; RUN: %llc -mtriple=x86_64-linux < %s | FileCheck %s --check-prefix=X64
; RUN: %llc -mtriple=i686-linux < %s | FileCheck %s --check-prefix=X86
; RUN: %llc -mtriple=x86_64-linux -O0 < %s | FileCheck %s --check-prefix=O0

declare void @use(ptr)
declare void @none()

; 40 bytes of locals and 64 of linkage round up to 112, after the return address.
; X64-LABEL: one_array:
; X64:       leaq 120(%rsp), %rsp
; X64-NEXT:  leaq -112(%rsp), %rdi
; X64-NEXT:  callq use
; X64-NEXT:  callq none
; X64-NEXT:  leaq -120(%rsp), %rsp
; X64-NEXT:  retq

; X86-LABEL: one_array:
; X86:       leal 68(%esp), %esp
; X86-NEXT:  leal -64(%esp), %eax
; X86-NEXT:  movl %eax, (%esp)
; X86-NEXT:  calll use
; X86-NEXT:  calll none
; X86-NEXT:  leal -68(%esp), %esp
; X86-NEXT:  retl
define void @one_array() nounwind {
  %array = alloca [40 x i8], align 8
  call void @use(ptr %array)
  call void @none()
  ret void
}

; Downward these would sit at OD = -8, -32 and -36 from the base of the locals.
; Here they are at OU = -OD - OS = 0, 8 and 32, and the base is at SP - 112.
; The struct's last member stays 16 bytes above its first.
; O0-LABEL: mirrored:
; O0:       leaq 120(%rsp), %rsp
; O0-NEXT:  movq $1, -112(%rsp)
; O0-NEXT:  movq $2, -104(%rsp)
; O0-NEXT:  movq $3, -88(%rsp)
; O0-NEXT:  movl $4, -80(%rsp)
define void @mirrored() nounwind {
  %first = alloca i64
  %struct = alloca {i64, i64, i64}
  %last = alloca i32
  store volatile i64 1, ptr %first
  store volatile i64 2, ptr %struct
  %member = getelementptr i8, ptr %struct, i64 16
  store volatile i64 3, ptr %member
  store volatile i32 4, ptr %last
  call void @none()
  ret void
}

; A small leaf keeps its locals above its return address and never moves SP.
; X64-LABEL: small_leaf:
; X64:       # %bb.0:
; X64-NEXT:  #APP
; X64-NEXT:  .Ltmp
; X64-NEXT:  .reloc {{.*}}, BFD_RELOC_NONE, __mvx_needs_mreverse_stack_abi1
; X64-NEXT:  #NO_APP
; X64-NEXT:  movl $1, 8(%rsp)
; X64-NEXT:  retq
; X86-LABEL: small_leaf:
; X86:       # %bb.0:
; X86-NEXT:  #APP
; X86-NEXT:  .Ltmp
; X86-NEXT:  .reloc {{.*}}, BFD_RELOC_NONE, __mvx_needs_mreverse_stack_abi1
; X86-NEXT:  #NO_APP
; X86-NEXT:  movl $1, 4(%esp)
; X86-NEXT:  retl
define void @small_leaf() nounwind {
  %local = alloca i32
  store volatile i32 1, ptr %local
  ret void
}

; Beyond the red zone, a signal would overwrite them.
; X64-LABEL: large_leaf:
; X64:       leaq 584(%rsp), %rsp
; X64-NEXT:  movb $1, -576(%rsp)
; X64-NEXT:  leaq -584(%rsp), %rsp
define void @large_leaf() nounwind {
  %local = alloca [512 x i8]
  store volatile i8 1, ptr %local
  ret void
}

; Saved registers go into the linkage area that the caller left.
; X64-LABEL: keeps_value:
; X64:       pushq %rbx
; X64-NEXT:  leaq 80(%rsp), %rsp
; X64:       leaq -80(%rsp), %rsp
; X64-NEXT:  popq %rbx
; X64-NEXT:  retq
define i32 @keeps_value(i32 %value) nounwind {
  call void @none()
  ret i32 %value
}

; X64-LABEL: over_aligned:
; X64:       pushq %rbp
; X64-NEXT:  movq %rsp, %rbp
; X64-NEXT:  leaq 207(%rsp), %rsp
; X64-NEXT:  andq $-64, %rsp
; X64-NEXT:  leaq -128(%rsp), %rdi
define void @over_aligned() nounwind {
  %local = alloca [64 x i8], align 64
  call void @use(ptr %local)
  ret void
}

; X64: .section .mvx.upward,"aR"
; X64: .long __mvx_needs_mreverse_stack_abi1-
