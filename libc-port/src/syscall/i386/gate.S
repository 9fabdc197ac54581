/* The one way into the kernel, apart from the calls that change or give up the
 * stack: clone, vfork, rt_sigreturn and a thread's last munmap and exit. */
#include "asm.inc"

/* The call's number and arguments start `first` bytes above SP. A signal that
 * interrupts the call arrives at `interrupted`, and finds the number just below
 * SP: see src/signal/context.h. */
.macro enter_kernel first, interrupted
	mov \first(%esp), %eax
	mov \first+4(%esp), %ebx
	mov \first+8(%esp), %ecx
	mov \first+12(%esp), %edx
	mov \first+16(%esp), %esi
	mov \first+20(%esp), %edi
	mov \first+24(%esp), %ebp
	mov %eax, -4(%esp)
	int $0x80
internal_label \interrupted
	nop
.endm

/* long __mvx_syscall(number, a, b, c, d, e, f) */
internal_function __mvx_syscall
	save ebx, esi, edi, ebp
	enter_kernel 20, __mvx_syscall_end
	restore ebp, edi, esi, ebx
	ret
end __mvx_syscall

/* The same for a cancellation point, with the address of the thread's request
 * as an extra first argument. A request that arrives between __cp_begin and
 * __cp_end diverts the thread to __cp_cancel. */
	.weak __cancel
internal_function __syscall_cp_asm
	mov 4(%esp), %ecx
	save ebx, esi, edi, ebp
internal_label __cp_begin
	cmpl $0, (%ecx)
	jne __cp_cancel
	enter_kernel 24, __cp_end
	.cfi_remember_state
	restore ebp, edi, esi, ebx
	ret
	.cfi_restore_state
	.set .Ldepth, 20
internal_label __cp_cancel
	restore ebp, edi, esi, ebx
	jmp __cancel
end __syscall_cp_asm
