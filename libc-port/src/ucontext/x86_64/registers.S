/* The registers of a user context: see ucontext.c. */
#include "asm.inc"

/* Where the registers start in ucontext_t, and each one's offset from there. */
#define REGISTERS 40
	.set .Loffset, 0
	.irp register, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip
	.set .L\register, .Loffset
	.set .Loffset, .Loffset + 8
	.endr

.macro save_registers
	.irp register, rbx, rbp, r12, r13, r14, r15
	mov %\register, REGISTERS+.L\register(%rdi)
	.endr
	lea 8(%rsp), %rax
	mov %rax, REGISTERS+.Lrsp(%rdi)
	mov (%rsp), %rax
	mov %rax, REGISTERS+.Lrip(%rdi)
.endm

function getcontext, weak
	save_registers
	jmp __finish_getcontext
end getcontext

function swapcontext, weak
	save_registers
	jmp __finish_swapcontext
end swapcontext

/* The context may lie in a frame that is being left, so SP moves last. */
internal_function __restore_registers
	mov %rdi, %r11
	.irp register, rbx, rbp, r12, r13, r14, r15, rdi, rsi, rdx, rcx, r8, r9
	mov .L\register(%r11), %\register
	.endr
	xor %eax, %eax
	mov .Lrip(%r11), %r10
	mov .Lrsp(%r11), %rsp
	jmp *%r10
end __restore_registers

internal_function __start_context
	.cfi_undefined %rip
	call *%r12
	mov %rbx, %rdi
	call __finish_context
	hlt
end __start_context
