/* The one way into the kernel, apart from the calls that change or give up the
 * stack: clone, vfork, rt_sigreturn and a thread's last munmap and exit. */
#include "asm.inc"
#include "runtime/abi/order.h"

/* Loads the call's number and arguments, which start `first` bytes above SP.
 * Then offers the call to the monitor's agent, and goes to `done` if that has
 * made it. No register is left, so the agent's address takes the number's slot.
 */
.macro try_agent first, done
	mov \first(%esp), %eax
	mov __mvx_process, %ebx
	mov MVX_FAST_CALL_OFFSET(%ebx), %ebx
	mov %ebx, \first(%esp)
	test %ebx, %ebx
	mov \first+4(%esp), %ebx
	mov \first+8(%esp), %ecx
	mov \first+12(%esp), %edx
	mov \first+16(%esp), %esi
	mov \first+20(%esp), %edi
	mov \first+24(%esp), %ebp
	jz 2f
	movl $1f, %fs:MVX_RESUME_OFFSET
	jmp *\first(%esp)
1:	jnc \done
2:
.endm

/* A signal that interrupts the call arrives at `interrupted`, and finds the
 * number just below SP: see src/signal/context.h. */
.macro enter_kernel interrupted
	mov %eax, -4(%esp)
	int $0x80
internal_label \interrupted
	nop
.endm

/* long __mvx_syscall(number, a, b, c, d, e, f) */
internal_function __mvx_syscall
	save ebx, esi, edi, ebp
	try_agent 20, 3f
	enter_kernel __mvx_syscall_end
3:	restore ebp, edi, esi, ebx
	ret
end __mvx_syscall

/* The same for a cancellation point, with the address of the thread's request
 * as an extra first argument. A request that arrives between __cp_begin and
 * __cp_end diverts the thread to __cp_cancel. */
	.weak __cancel
internal_function __syscall_cp_asm
	save ebx, esi, edi, ebp
	try_agent 24, 3f
internal_label __cp_begin
	mov 20(%esp), %ecx
	cmpl $0, (%ecx)
	jne __cp_cancel
	mov 32(%esp), %ecx
	enter_kernel __cp_end
3:	.cfi_remember_state
	restore ebp, edi, esi, ebx
	ret
	.cfi_restore_state
	.set .Ldepth, 20
internal_label __cp_cancel
	restore ebp, edi, esi, ebx
	jmp __cancel
end __syscall_cp_asm
