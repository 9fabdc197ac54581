/* The replaced functions' public names, and the one that C cannot pass on. */
#include "runtime/upward/Assembly.inc"

	.section mvx_upward, "ax", @progbits
function __mvx_replace_makecontext
	endbr64
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
	call __mvx_note_context
	.irp register, rax, r9, r8, rcx, rdx, rsi, rdi
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
	jmp *__mvx_next_makecontext(%rip)
end __mvx_replace_makecontext

#ifndef MVX_FOR_PLAIN_PROGRAM
/* A program may have its own signal(), say, if that calls sigaction(). Its own
 * sigaction() would bypass the wrapper, so that is an error at link time. */
.macro public name, replacement
	.ifc \name, sigaction
	.globl \name
	.else
	.weak \name
	.endif
	.type \name, @function
\name:	.cfi_startproc
	endbr64
	jmp __mvx_replace_\replacement
end \name
.endm
#define REPLACE(name) public name, name;
#define ALIAS(name, other) public name, other;
#include "runtime/upward/Replaced.def"
#endif
