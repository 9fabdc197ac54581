/* The assembly of the signal wrapper. Relocate.c explains it. */
#include "runtime/upward/Assembly.inc"
#include "runtime/upward/Offsets.h"

.macro label name
	.globl \name
	.hidden \name
\name:
.endm

	.section mvx_relocate, "ax", @progbits
/* To the kernel, each slot is a handler. */
function __mvx_handler_slots
	.set slot, 0
	.rept HANDLER_SLOTS
	endbr64
	mov $slot, %eax
	jmp 1f
	.balign HANDLER_SLOT_SIZE, 0xcc
	.set slot, slot + 1
	.endr
1:	mov %edi, FRAME_NUMBER(%rsp)
	mov %eax, FRAME_NUMBER + 4(%rsp)
	movq %rsp, %xmm0		/* C leaves this alone. */
label __mvx_signal_noted
	mov %rsp, %rdi
	push %rax
	.cfi_adjust_cfa_offset 8
	call __mvx_relocate
	mov %rax, %rsp
	.cfi_adjust_cfa_offset -8
	jmp __mvx_signal_relocated
end __mvx_handler_slots

	.section mvx_deliver, "ax", @progbits
/* The frame is at SP. */
function __mvx_signal_relocated
	mov %rsp, %rdi
	jmp __mvx_deliver
end __mvx_signal_relocated

/* Calls the fourth argument with the others. A handler may throw. */
function __mvx_call_handler
	.cfi_personality PC_RELATIVE, __mvx_unwind_upward
	push %rax
	.cfi_adjust_cfa_offset 8
	xor %eax, %eax
	call *%rcx
	pop %rax
	.cfi_adjust_cfa_offset -8
	ret
end __mvx_call_handler
