/* __stack_switch(function, argument, sp): see stack.h. */
#include "asm.inc"

internal_function __stack_switch
#ifdef __x86_64__
	.cfi_undefined %rip
	mov %rdi, %rax
	mov %rsi, %rdi
	mov %rdx, %rsp
	xor %ebp, %ebp
	call *%rax
#else
	.cfi_undefined %eip
	mov 4(%esp), %eax
	mov 8(%esp), %ecx
	mov 12(%esp), %esp
	mov %ecx, (%esp)
	xor %ebp, %ebp
	call *%eax
#endif
	hlt
end __stack_switch
