/* The one way into the kernel, apart from the calls that change or give up the
 * stack: clone, vfork, rt_sigreturn and a thread's last munmap and exit. */
#include "asm.inc"
#include "runtime/abi/order.h"

/* Offers the call to the monitor's agent, and returns if that has made it. */
.macro try_agent
	mov __mvx_process(%rip), %rcx
	mov MVX_FAST_CALL_OFFSET(%rcx), %rcx
	jrcxz 2f
	lea 1f(%rip), %r11
	jmp *%rcx
1:	jc 2f
	ret
2:
.endm

/* A signal that interrupts the call arrives at `interrupted`, and finds the
 * call's number just below SP: see src/signal/context.h. */
.macro enter_kernel interrupted
	mov %rax, -8(%rsp)
	syscall
internal_label \interrupted
	nop
	ret
.endm

/* long __mvx_syscall(number, a, b, c, d, e, f) */
internal_function __mvx_syscall
	mov %rdi, %rax
	mov %rsi, %rdi
	mov %rdx, %rsi
	mov %rcx, %rdx
	mov %r8, %r10
	mov %r9, %r8
	mov 8(%rsp), %r9
	try_agent
	enter_kernel __mvx_syscall_end
end __mvx_syscall

/* The same for a cancellation point, with the address of the thread's request
 * as an extra first argument. A request that arrives between __cp_begin and
 * __cp_end diverts the thread to __cp_cancel. */
	.weak __cancel
internal_function __syscall_cp_asm
	mov %rdi, %r11
	mov %rsi, %rax
	mov %rdx, %rdi
	mov %rcx, %rsi
	mov %r8, %rdx
	mov %r9, %r10
	mov 8(%rsp), %r8
	mov 16(%rsp), %r9
	mov %r11, 8(%rsp)	/* The agent leaves no register to keep it in. */
	try_agent
internal_label __cp_begin
	mov 8(%rsp), %rcx
	cmpl $0, (%rcx)
	jne __cp_cancel
	enter_kernel __cp_end
internal_label __cp_cancel
	jmp __cancel
end __syscall_cp_asm
