/* What C cannot say: a system call, and calls with any arguments. */
	.section .note.GNU-stack, "", @progbits
	.text

.macro function name
	.p2align 4
	.globl \name
	.hidden \name
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro stack words:vararg
	.irp word, \words
	push \word
	.cfi_adjust_cfa_offset __SIZEOF_POINTER__
	.endr
.endm

/* A personality routine's address, as 4 bytes relative to their own. */
#define PC_RELATIVE 0x1b

#ifdef __x86_64__
/* long __mvx_syscall(number, a, b, c, d, e, f) */
function __mvx_syscall
	mov %rdi, %rax
	mov %rsi, %rdi
	mov %rdx, %rsi
	mov %rcx, %rdx
	mov %r8, %r10
	mov %r9, %r8
	mov 8(%rsp), %r9
	syscall
	xor %r8d, %r8d	/* A later futex call of glibc's must not inherit the mark. */
	ret
end __mvx_syscall

/* uint64_t callWithPersonality(function, const long arguments[8]) */
function callWithPersonality
	.cfi_personality PC_RELATIVE, undoOnUnwinding
	mov %rdi, %r11
	stack %rax, 56(%rsi), 48(%rsi)
	mov (%rsi), %rdi
	mov 16(%rsi), %rdx
	mov 24(%rsi), %rcx
	mov 32(%rsi), %r8
	mov 40(%rsi), %r9
	mov 8(%rsi), %rsi
	xor %eax, %eax
	call *%r11
	add $24, %rsp
	.cfi_adjust_cfa_offset -24
	ret
end callWithPersonality

/* Passes the Wrapper in %r11 and an array of the arguments to callWrapped. */
function enterWrapper
	stack 16(%rsp), 16(%rsp), %r9, %r8, %rcx, %rdx, %rsi, %rdi
	mov %r11, %rdi
	mov %rsp, %rsi
	stack %rax
	call callWrapped
	add $72, %rsp
	.cfi_adjust_cfa_offset -72
	ret
end enterWrapper

#elif defined __aarch64__
.macro enter size
	stp x29, x30, [sp, #-\size]!
	.cfi_def_cfa_offset \size
	.cfi_rel_offset x29, 0
	.cfi_rel_offset x30, 8
.endm

.macro leave size
	ldp x29, x30, [sp], #\size
	.cfi_def_cfa_offset 0
	.cfi_restore x29
	.cfi_restore x30
	ret
.endm

function __mvx_syscall
	mov x8, x0
	mov x0, x1
	mov x1, x2
	mov x2, x3
	mov x3, x4
	mov x4, x5
	mov x5, x6
	svc #0
	mov x4, #0
	ret
end __mvx_syscall

function callWithPersonality
	.cfi_personality PC_RELATIVE, undoOnUnwinding
	enter 16
	mov x9, x0
	ldp x6, x7, [x1, #48]
	ldp x4, x5, [x1, #32]
	ldp x2, x3, [x1, #16]
	ldp x0, x1, [x1]
	blr x9
	leave 16
end callWithPersonality

/* The Wrapper is in x9. */
function enterWrapper
	enter 80
	stp x0, x1, [sp, #16]
	stp x2, x3, [sp, #32]
	stp x4, x5, [sp, #48]
	stp x6, x7, [sp, #64]
	mov x0, x9
	add x1, sp, #16
	bl callWrapped
	leave 80
end enterWrapper

#else
function __mvx_syscall
	.irp register, ebx, esi, edi, ebp
	stack %\register
	.cfi_rel_offset %\register, 0
	.endr
	mov 20(%esp), %eax
	mov 24(%esp), %ebx
	mov 28(%esp), %ecx
	mov 32(%esp), %edx
	mov 36(%esp), %esi
	mov 40(%esp), %edi
	mov 44(%esp), %ebp
	int $0x80
	.irp register, ebp, edi, esi, ebx
	pop %\register
	.cfi_adjust_cfa_offset -4
	.cfi_restore %\register
	.endr
	ret
end __mvx_syscall

function callWithPersonality
	.cfi_personality PC_RELATIVE, undoOnUnwinding
	mov 4(%esp), %eax
	mov 8(%esp), %ecx
	stack %eax, %eax, %eax	/* For alignment. */
	stack 28(%ecx), 24(%ecx), 20(%ecx), 16(%ecx), 12(%ecx), 8(%ecx), 4(%ecx), (%ecx)
	call *%eax
	add $44, %esp
	.cfi_adjust_cfa_offset -44
	ret
end callWithPersonality

/* The Wrapper is in %ecx. */
function enterWrapper
	lea 4(%esp), %eax
	stack %eax, %eax, %ecx
	call callWrapped
	add $12, %esp
	.cfi_adjust_cfa_offset -12
	ret
end enterWrapper

function returnAddressInEcx
	mov (%esp), %ecx
	ret
end returnAddressInEcx
#endif
