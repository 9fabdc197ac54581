/* The one way into the kernel, apart from the calls that change or give up the
 * stack: clone, vfork, rt_sigreturn and a thread's last munmap and exit. */
#include "asm.inc"

/* long __mvx_syscall(number, a, b, c, d, e, f) */
internal_function __mvx_syscall
	mov %rdi, %rax
	mov %rsi, %rdi
	mov %rdx, %rsi
	mov %rcx, %rdx
	mov %r8, %r10
	mov %r9, %r8
	mov 8(%rsp), %r9
	syscall
	ret
end __mvx_syscall
