/* The registers of a user context: see ucontext.c. */
#include "asm.inc"

/* Where the registers start in ucontext_t, and each one's offset from there. */
#define REGISTERS 20
#define EDI 16
#define ESI 20
#define EBP 24
#define ESP 28
#define EBX 32
#define EIP 56

.macro save_registers
	mov 4(%esp), %edx
	mov %edi, REGISTERS+EDI(%edx)
	mov %esi, REGISTERS+ESI(%edx)
	mov %ebp, REGISTERS+EBP(%edx)
	mov %ebx, REGISTERS+EBX(%edx)
	lea 4(%esp), %eax
	mov %eax, REGISTERS+ESP(%edx)
	mov (%esp), %eax
	mov %eax, REGISTERS+EIP(%edx)
.endm

function getcontext, weak
	save_registers
	jmp __finish_getcontext
end getcontext

function swapcontext, weak
	save_registers
	jmp __finish_swapcontext
end swapcontext

/* The context may lie in a frame that is being left, so SP moves last. */
internal_function __restore_registers
	mov 4(%esp), %edx
	mov EDI(%edx), %edi
	mov ESI(%edx), %esi
	mov EBP(%edx), %ebp
	mov EBX(%edx), %ebx
	xor %eax, %eax
	mov EIP(%edx), %ecx
	mov ESP(%edx), %esp
	jmp *%ecx
end __restore_registers

internal_function __start_context
	.cfi_undefined %eip
	call *%esi
	mov %ebx, (%esp)
	call __finish_context
	hlt
end __start_context
