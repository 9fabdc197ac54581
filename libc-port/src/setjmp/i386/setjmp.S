/* setjmp and longjmp. A jmp_buf holds the callee-saved registers, SP and the
 * return address, which is right for a stack of either direction. */
#include "asm.inc"

#define MASK_WAS_SAVED 24

function __sigsetjmp
alias sigsetjmp
	mov 8(%esp), %eax
	jmp 1f
alias __setjmp
alias _setjmp
alias setjmp
	xor %eax, %eax
1:	mov 4(%esp), %edx
	mov %ebx, (%edx)
	mov %esi, 4(%edx)
	mov %edi, 8(%edx)
	mov %ebp, 12(%edx)
	lea 4(%esp), %ecx
	mov %ecx, 16(%edx)
	mov (%esp), %ecx
	mov %ecx, 20(%edx)
	mov %eax, MASK_WAS_SAVED(%edx)
	test %eax, %eax
	jnz __save_jump_mask
	ret
end __sigsetjmp

/* Nothing is written to the stack, and the jmp_buf, which may lie in a frame
 * that is being left, is not read after SP has moved. */
internal_function __restore_jump
	mov 4(%esp), %edx
	mov 8(%esp), %eax
	mov (%edx), %ebx
	mov 4(%edx), %esi
	mov 8(%edx), %edi
	mov 12(%edx), %ebp
	mov 20(%edx), %ecx
	mov 16(%edx), %esp
	jmp *%ecx
end __restore_jump
