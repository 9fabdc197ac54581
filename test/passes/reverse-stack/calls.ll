; Stack arguments ascend from the parked SP.
; RUN: %llc -mtriple=x86_64-linux < %s | FileCheck %s --check-prefix=X64
; RUN: %llc -mtriple=i686-linux < %s | FileCheck %s --check-prefix=X86

declare void @eight(i32, i32, i32, i32, i32, i32, i32, i32)
declare x86_stdcallcc void @pops(i32, i32)
declare void @big(ptr byval([200 x i8]) align 8)
declare void @use(ptr)
declare i32 @other(i32)

; X64-LABEL: passes_eight:
; X64:       leaq 72(%rsp), %rsp
; X64-NEXT:  leaq 16(%rsp), %rsp
; X64:       pushq $8
; X64-NEXT:  pushq $7
; X64-NEXT:  callq eight
; X64-NEXT:  leaq -72(%rsp), %rsp
; X86-LABEL: passes_eight:
; X86:       leal 36(%esp), %esp
; X86-NEXT:  leal 32(%esp), %esp
; X86-NEXT:  pushl $8
; X86:       pushl $1
; X86-NEXT:  calll eight
; X86-NEXT:  leal -36(%esp), %esp
define void @passes_eight() nounwind {
  call void @eight(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8)
  ret void
}

; The callee's locals start above its arguments.
; X86-LABEL: takes_two:
; X86:       movl 8(%esp), %eax
; X86-NEXT:  notl %eax
; X86-NEXT:  movl %eax, 12(%esp)
define void @takes_two(i32 %a, i32 %b) nounwind {
  %local = alloca i32
  %inverse = xor i32 %b, -1
  store volatile i32 %inverse, ptr %local
  ret void
}

; X86-LABEL: callee_pops:
; X86:       calll pops
; X86-NEXT:  leal -8(%esp), %esp
define void @callee_pops() nounwind {
  call x86_stdcallcc void @pops(i32 1, i32 2)
  ret void
}

; X64-LABEL: wide_call:
; X64:       callq big
; X64-NEXT:  #APP
; X64-NEXT:  .long 4286848783
; X64-NEXT:  .long 200
; X64-NEXT:  .section mvx_wide_calls,"aR"
; X64:       .long 200
define void @wide_call(ptr %value) nounwind {
  call void @big(ptr byval([200 x i8]) align 8 %value)
  ret void
}

; X86-LABEL: variadic:
; X86:       movl 4(%ebp), %ecx
; X86-NEXT:  cmpl $4286848783, (%ecx)
; X86:       leal (%esp,%ecx), %esp
; X86:       leal 12(%ebp),
define void @variadic(i32 %count, ...) nounwind {
  %list = alloca [24 x i8], align 8
  call void @llvm.va_start(ptr %list)
  call void @use(ptr %list)
  ret void
}

; X64-LABEL: sibling:
; X64-NOT:   %rsp
; X64:       jmp other
; X86-LABEL: sibling:
; X86-NOT:   %esp
; X86:       jmp other
define i32 @sibling(i32 %value) nounwind {
  %result = tail call i32 @other(i32 %value)
  ret i32 %result
}
