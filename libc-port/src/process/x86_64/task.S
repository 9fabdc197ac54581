/* The system calls around which a task's stack changes: see task.h. */
#include "asm.inc"

#define SYS_munmap 11
#define SYS_clone 56
#define SYS_vfork 58
#define SYS_exit 60

internal_function __task_clone
	mov %rcx, %r10
	mov $SYS_clone, %eax
	syscall
	test %eax, %eax
	jz 1f
	ret
1:	.cfi_undefined %rip
	xor %ebp, %ebp
	mov (%rsp), %rdi
	call *8(%rsp)
	hlt
end __task_clone

/* musl's name for it, whose callers leave the status at zero. */
internal_function __unmapself
	xor %edx, %edx
internal_label __task_unmap_and_exit
	mov $SYS_munmap, %eax
	syscall
	mov %edx, %edi
	mov $SYS_exit, %eax
	syscall
	hlt
end __unmapself

/* The child overwrites the stack, so the return address waits in a register. */
function vfork, weak
	pop %rdx
	mov $SYS_vfork, %eax
	syscall
	push %rdx
	mov %rax, %rdi
	jmp __vfork_result
end vfork
