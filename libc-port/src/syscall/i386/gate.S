/* The one way into the kernel, apart from the calls that change or give up the
 * stack: clone, vfork, rt_sigreturn and a thread's last munmap and exit. */
#include "asm.inc"

/* long __mvx_syscall(number, a, b, c, d, e, f) */
internal_function __mvx_syscall
	save %ebx
	save %esi
	save %edi
	save %ebp
	mov 20(%esp), %eax
	mov 24(%esp), %ebx
	mov 28(%esp), %ecx
	mov 32(%esp), %edx
	mov 36(%esp), %esi
	mov 40(%esp), %edi
	mov 44(%esp), %ebp
	int $0x80
	restore %ebp
	restore %edi
	restore %esi
	restore %ebx
	ret
end __mvx_syscall
