/* The agent's ways in and out on x86: see mvx_process.fast_call in runtime/abi/agent.h,
 * and Landmarks in Protocol.h. The program's registers wait at the end of the
 * agent's stack, where `recovery` finds them after a fault. */
#include "runtime/abi/agent.h"

#define NOT_MADE -512

	.section .landmarks, "a"
image:
	.long entry - image, libc_entry - image
	.long gate_start - image, gate_end - image
	.long recovery - image
	.long copy_start - image, copy_end - image
	.long turn_return - image
	.long AgentRules - image

	.text
	.globl agentCopy, agentGate, agentOwnCall
	.hidden agentCopy, agentGate, agentOwnCall, agentCall, agentQueue, AgentRules

#ifdef __x86_64__

#define SAVED_SIZE (16 * 8)

libc_entry:
entry:
	mov %rsp, %rcx
	mov %gs:0, %rsp
	add $MVX_THREAD_SIZE, %rsp
	.irp register, rcx, rcx, r11, rbx, rbp, r12, r13, r14, r15
	push %\register
	.endr
	.irp register, r9, r8, r10, rdx, rsi, rdi, rax
	push %\register
	.endr
	mov %rsp, %rdi
	mov %gs:0, %rsi
	call agentCall
	cmp $1, %al		/* Sets the carry flag for false. */
leave:
	.irp register, rax, rdi, rsi, rdx, r10, r8, r9
	pop %\register
	.endr
	.irp register, r15, r14, r13, r12, rbp, rbx, r11, rsp
	pop %\register
	.endr
	jmp *%r11
recovery:
	mov %gs:0, %rsp
	add $MVX_THREAD_SIZE - SAVED_SIZE, %rsp
	stc
	jmp leave

/* Changes no register. */
turn_return:
	mov %rsp, %gs:MVX_THREAD_SIZE - 8
	mov %gs:0, %rsp
	lea MVX_THREAD_SIZE - 24(%rsp), %rsp
	/* Only for backtraces, as in entry. The last aligns the stack. */
	.irp register, rbx, rbp, r12, r13, r14, r15, r15
	push %\register
	.endr
	pushf
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push %\register
	.endr
	mov %gs:0, %rdi
	call agentQueue
	mov %rax, %gs:MVX_THREAD_SIZE - 16
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop %\register
	.endr
	popf
	mov %gs:MVX_THREAD_SIZE - 8, %rsp
	jmp *%gs:MVX_THREAD_SIZE - 16

agentCopy:
	mov %rdx, %rcx
copy_start:
	rep movsb
copy_end:
	ret

agentGate:
	mov %rsi, %rcx
	mov (%rdi), %r11
	mov 48(%rdi), %r9
	mov 40(%rdi), %r8
	mov 32(%rdi), %r10
	mov 24(%rdi), %rdx
	mov 16(%rdi), %rsi
	mov 8(%rdi), %rdi
	mov $NOT_MADE, %rax
gate_start:
	testl $MVX_ATTENTION_SIGNAL, (%rcx)
	jnz gate_end
	mov %r11, %rax
	syscall
gate_end:
	ret

agentOwnCall:
	mov %rdi, %rax
	mov %rsi, %rdi
	mov %rdx, %rsi
	mov %rcx, %rdx
	mov %r8, %r10
	mov $MVX_FUTEX_OWN, %r8d
	syscall
	ret

#else

#define SAVED_SIZE (10 * 4)
/* In struct mvx_thread. */
#define RESUME (8 * (3 + MVX_MAX_VARIANTS))

/* Stands in for `call *%gs:0x10`. */
libc_entry:
	call 1f
	jc 2f
	ret
1:	popl %fs:RESUME
	jmp entry
2:	jmp *%gs:0x10

entry:
	mov %esp, %fs:MVX_THREAD_SIZE - 4
	mov %fs:0, %esp
	add $MVX_THREAD_SIZE - 4, %esp
	pushl %fs:RESUME
	.irp register, eax, ebp, edi, esi, edx, ecx, ebx, eax
	push %\register
	.endr
	mov %esp, %eax
	pushl %fs:0
	push %eax
	call agentCall
	add $8, %esp
	cmp $1, %al		/* Sets the carry flag for false. */
leave:
	.irp register, eax, ebx, ecx, edx, esi, edi, ebp
	pop %\register
	.endr
	mov %fs:MVX_THREAD_SIZE - 4, %esp
	jmp *%fs:MVX_THREAD_SIZE - 8
recovery:
	mov %fs:0, %esp
	add $MVX_THREAD_SIZE - SAVED_SIZE, %esp
	stc
	jmp leave

/* Changes no register. */
turn_return:
	mov %esp, %fs:MVX_THREAD_SIZE - 4
	mov %fs:0, %esp
	lea MVX_THREAD_SIZE - 12(%esp), %esp
	/* Only for backtraces, as in entry. The last two align the stack. */
	.irp register, ebp, edi, esi, edx, ecx, ebx, ebx, ebx
	push %\register
	.endr
	pushf
	.irp register, eax, ecx, edx
	push %\register
	.endr
	pushl %fs:0
	call agentQueue
	mov %eax, %fs:MVX_THREAD_SIZE - 8
	.irp register, edx, edx, ecx, eax
	pop %\register
	.endr
	popf
	mov %fs:MVX_THREAD_SIZE - 4, %esp
	jmp *%fs:MVX_THREAD_SIZE - 8

agentCopy:
	push %esi
	push %edi
	mov 12(%esp), %edi
	mov 16(%esp), %esi
	mov 20(%esp), %ecx
copy_start:
	rep movsb
copy_end:
	pop %edi
	pop %esi
	ret

agentGate:
	.irp register, ebx, esi, edi, ebp
	push %\register
	.endr
	mov 20(%esp), %ebp
	mov 24(%esp), %ecx
	mov $NOT_MADE, %eax
gate_start:
	testl $MVX_ATTENTION_SIGNAL, (%ecx)
	jnz gate_end
	mov (%ebp), %eax
	mov 4(%ebp), %ebx
	mov 8(%ebp), %ecx
	mov 12(%ebp), %edx
	mov 16(%ebp), %esi
	mov 20(%ebp), %edi
	mov 24(%ebp), %ebp
	int $0x80
gate_end:
	.irp register, ebp, edi, esi, ebx
	pop %\register
	.endr
	ret

agentOwnCall:
	.irp register, ebx, esi, edi
	push %\register
	.endr
	mov 16(%esp), %eax
	mov 20(%esp), %ebx
	mov 24(%esp), %ecx
	mov 28(%esp), %edx
	mov 32(%esp), %esi
	mov $MVX_FUTEX_OWN, %edi
	int $0x80
	.irp register, edi, esi, ebx
	pop %\register
	.endr
	ret

#endif
