/* The system calls around which a task's stack changes: see task.h. */
#include "asm.inc"

#define SYS_exit 1
#define SYS_munmap 91
#define SYS_clone 120
#define SYS_vfork 190

internal_function __task_clone
	save ebx, esi, edi
	mov 16(%esp), %ebx
	mov 20(%esp), %ecx
	mov 24(%esp), %edx
	mov 28(%esp), %edi /* The kernel takes the last two in the other order. */
	mov 32(%esp), %esi
	mov $SYS_clone, %eax
	int $0x80
	test %eax, %eax
	jz 1f
	restore edi, esi, ebx
	ret
1:	.cfi_undefined %eip
	xor %ebp, %ebp
	call *4(%esp)
	hlt
end __task_clone

/* musl's name for it, whose callers leave the status at zero. */
internal_function __unmapself
	xor %edx, %edx
	jmp 1f
internal_label __task_unmap_and_exit
	mov 12(%esp), %edx
1:	mov 4(%esp), %ebx
	mov 8(%esp), %ecx
	mov $SYS_munmap, %eax
	int $0x80
	mov %edx, %ebx
	mov $SYS_exit, %eax
	int $0x80
	hlt
end __unmapself

/* The child overwrites the stack, so the return address waits in a register. */
function vfork, weak
	pop %edx
	mov $SYS_vfork, %eax
	int $0x80
	push %edx
	jmp __vfork_result
end vfork
