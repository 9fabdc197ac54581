/* The entry point. The kernel leaves SP at argc, with free memory below it
 * only. Upward code therefore starts some way further down and grows back
 * towards argc, until __mvx_start has mapped the real stack. */
#include "asm.inc"

#ifdef __REVERSE_STACK__
#define BOOT_STACK_SIZE 4096

	.section .rodata.mvx_upward, "a", @progbits
	.globl MVX_UPWARD_SYMBOL
	.hidden MVX_UPWARD_SYMBOL
MVX_UPWARD_SYMBOL:
	.byte 0
#else
#define BOOT_STACK_SIZE 16
#endif

function _start
#ifdef __x86_64__
	.cfi_undefined %rip
	xor %ebp, %ebp
	mov %rsp, %rdi
	lea main(%rip), %rsi
	lea -BOOT_STACK_SIZE(%rsp), %rsp
	and $-MVX_STACK_ALIGN, %rsp
#else
	.cfi_undefined %eip
	xor %ebp, %ebp
	mov %esp, %eax
	lea -BOOT_STACK_SIZE(%esp), %esp
	and $-MVX_STACK_ALIGN, %esp
	mov %eax, (%esp)
	movl $main, 4(%esp)
#endif
	call __mvx_start
	hlt
end _start

	.section .rodata.__dso_handle, "a", @progbits
	.p2align 3
	.weak __dso_handle
	.hidden __dso_handle
__dso_handle:
	.quad 0
