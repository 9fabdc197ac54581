/* long applyTwice(long (*Function)(long), long Value) */
#include <mvx/upward.h>

	MVX_UPWARD_OBJECT
	.text
	.globl applyTwice
applyTwice:
#ifdef __x86_64__
	push %rbx                /* into the caller's linkage area */
	lea 80(%rsp), %rsp       /* past rbx, the return address and 64 bytes */
	mov %rdi, %rbx
	mov %rsi, %rdi
	call *%rbx
	mov %rax, %rdi
	call *%rbx
	lea -80(%rsp), %rsp
	pop %rbx
#else
	lea 36(%esp), %esp       /* past the return address, arguments, 24 bytes */
	mov -28(%esp), %eax
	mov %eax, (%esp)
	call *-32(%esp)
	mov %eax, (%esp)
	call *-32(%esp)
	lea -36(%esp), %esp
#endif
	ret
	.section .note.GNU-stack, "", @progbits
