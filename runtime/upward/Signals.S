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
	mov $slot, %r13d
	jmp 1f
	.balign HANDLER_SLOT_SIZE, 0xcc
	.set slot, slot + 1
	.endr
1:	mov %edi, %r12d
	mov %rsp, %rbx
	.cfi_def_cfa_register %rbx
label __mvx_signal_noted
	mov %rsp, %rdi
	mov %r13d, %esi
	push %rax
	call __mvx_relocate
	mov %rax, %rsp
	.cfi_def_cfa_register %rsp
	jmp __mvx_signal_relocated
end __mvx_handler_slots

	.section mvx_deliver, "ax", @progbits
/* The frame is at SP, with the signal in %r12 and the slot in %r13. */
function __mvx_signal_relocated
	mov %rsp, %rdi
	mov %r12d, %esi
	mov %r13d, %edx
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
