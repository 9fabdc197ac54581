/* setjmp and longjmp. A jmp_buf holds the callee-saved registers, SP and the
 * return address, which is right for a stack of either direction. */
#include "asm.inc"

#define MASK_WAS_SAVED 64

function __setjmp
alias _setjmp
alias setjmp
	xor %esi, %esi
alias __sigsetjmp
alias sigsetjmp
	mov %rbx, (%rdi)
	mov %rbp, 8(%rdi)
	mov %r12, 16(%rdi)
	mov %r13, 24(%rdi)
	mov %r14, 32(%rdi)
	mov %r15, 40(%rdi)
	lea 8(%rsp), %rax
	mov %rax, 48(%rdi)
	mov (%rsp), %rax
	mov %rax, 56(%rdi)
	mov %esi, %eax
	mov %rax, MASK_WAS_SAVED(%rdi)
	test %eax, %eax
	jnz __save_jump_mask
	ret
end __setjmp

/* Nothing is written to the stack, and the jmp_buf, which may lie in a frame
 * that is being left, is not read after SP has moved. */
internal_function __restore_jump
	mov %esi, %eax
	mov (%rdi), %rbx
	mov 8(%rdi), %rbp
	mov 16(%rdi), %r12
	mov 24(%rdi), %r13
	mov 32(%rdi), %r14
	mov 40(%rdi), %r15
	mov 56(%rdi), %rdx
	mov 48(%rdi), %rsp
	jmp *%rdx
end __restore_jump
