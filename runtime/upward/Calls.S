/* Calls from upward code, with the target in %r11.
 *
 * Each image has its own copy, because dlopen() and dlsym() go by their return
 * address to tell which image is asking.
 *
 * A return sets all of the pair's state from the record. So it does not matter
 * what ran in between: callbacks, other contexts, or another thread. */
#include "runtime/upward/Assembly.inc"

#ifdef MVX_FOR_LIBRARY
/* The program has these. Weak, so that the linker's -z defs allows for that. */
	.weak __mvx_upward_thread
	.type __mvx_upward_thread, @tls_object

/* A PLT would not do: lazy binding changes %r11. */
.macro forward name
	.weak __mvx_upward_\name
function __mvx_\name
	jmp *__mvx_upward_\name@GOTPCREL(%rip)
end __mvx_\name
.endm
	.text
	forward enter
	forward enter_copying
	forward landed
#endif

	.section .rodata
	.globl MVX_CROSSING_SYMBOL
	.hidden MVX_CROSSING_SYMBOL
MVX_CROSSING_SYMBOL:
	.byte 0
	.balign 8
.Lsignature:
	.byte MVX_ENTRY_SIGNATURE

	.text
	personality __mvx_unwind_upward, MVX_SIDE_UNWINDING(%rsp)

/* Skips the first byte of MVX_ENTRY_SIGNATURE, or the comparison would hold an
 * endbr64 of its own. */
.macro jump_if_upward
	cmpl $0x4ffa1e0f, 1(%r11)
	jne 1f
	cmpl $0x00051d8d, 5(%r11)
	jne 1f
	add $MVX_ENTRY_SIZE, %r11
	jmp *%r11
1:
.endm

.macro push_frame
	push %rbp
	origin RSP, 16
	saved RBP, 16
	mov %rsp, %rbp
	origin RBP, 16
.endm

/* Leaves the pair in %r10. */
.macro write_record
	get_side %r10
	push %r10
	push MVX_PAIR_OUTER(%r10)
	lea -8(%rsp), %rsp
	push MVX_PAIR_DOWN(%r10)
.endm

/* Goes to the other stack of the pair in %r10, which it changes. */
.macro descend
	mov %rbp, MVX_PAIR_TOP(%r10)
	mov MVX_PAIR_DOWN(%r10), %rsp
	set_side $MVX_SIDE_DOWN, %r10
.endm

/* Sets the pair in %r11 from the record. Changes %r10. */
.macro restore_pair
	mov MVX_RECORD_OUTER(%rbp), %r10
	mov %r10, MVX_PAIR_OUTER(%r11)
	mov MVX_RECORD_DOWN(%rbp), %r10
	mov %r10, MVX_PAIR_DOWN(%r11)
.endm

.macro return
	leave
	origin RSP, 8
	.cfi_restore %rbp
	ret
.endm

.macro compare_signature
	mov .Lsignature(%rip), %r10
	cmp %r10, (%r11)
.endm

/* No stack arguments, and %r10 is free. A pointer usually leads to upward code.
 */
function __mvx_call_pointer
	upward_frame
	compare_signature
	jne .Ldown
.Lup:	add $MVX_ENTRY_SIZE, %r11
	jmp *%r11
end __mvx_call_pointer

/* The same for a function that the link could not reach directly. */
function __mvx_call
	.cfi_personality PC_RELATIVE, __mvx_unwind_upward
	upward_frame
	compare_signature
	je .Lup
.Ldown:	push_frame
	write_record
	descend
	call *%r11
	.byte MVX_RETURN_SIGNATURE
	mov MVX_RECORD_OUTER(%rbp), %r10
	cmp %r10, MVX_PAIR_OUTER(%r11)
	jne 2f				/* There was a call back. */
1:	set_side %r11, %r10
	.cfi_remember_state
	return
	.cfi_restore_state
2:	restore_pair
	jmp 1b
end __mvx_call

/* Any other call. It changes no register but %r11. */
function __mvx_call_copying
	.cfi_personality PC_RELATIVE, __mvx_unwind_upward
	upward_frame
	jump_if_upward
.Lcopy:	push_frame
	mov %r10, -24(%rbp)
	mov %rax, -40(%rbp)
	write_record
	mov MVX_RECORD_ARGUMENTS(%rbp), %eax
	mov %rcx, MVX_RECORD_ARGUMENTS(%rbp)

	/* Signals spare the arguments only while SP is on their stack. So they are
	 * copied first, to room that is taken from the other stack. */
	mov %eax, %ecx
	shr $MVX_ARGUMENTS_SHIFT, %eax
	and $(1 << MVX_ARGUMENTS_SHIFT) - 1, %ecx
	add $4, %ecx
	imul $-8, %rax, %r10
	add MVX_RECORD_DOWN(%rbp), %r10
	shr %cl, %r10
	shl %cl, %r10
	mov MVX_RECORD_PAIR(%rbp), %rcx
	mov %r10, MVX_PAIR_DOWN(%rcx)
	test %eax, %eax
	jz 2f
1:	mov 8(%rbp,%rax,8), %rcx
	mov %rcx, -8(%r10,%rax,8)
	dec %eax
	jnz 1b

2:	mov MVX_RECORD_ARGUMENTS(%rbp), %rcx
	mov -40(%rbp), %rax
	mov MVX_RECORD_PAIR(%rbp), %r10
	descend
	mov -24(%rbp), %r10
	call *%r11
	.byte MVX_RETURN_SIGNATURE
	mov %r10, -24(%rbp)
	restore_pair
	set_side %r11, %r10
	mov -24(%rbp), %r10
	return
end __mvx_call_copying

/* The jump with which a variadic function passes on all its arguments. Their
 * size is at the return address, unless downward code made the call. */
function __mvx_call_forwarding
	upward_frame
	jump_if_upward
	mov %r11, -8(%rsp)
	mov (%rsp), %r11
	cmpl $MVX_WIDE_CALL_OPCODE, (%r11)
	mov 4(%r11), %r11d
	je 1f
	mov $MVX_NARROW_CALL_SIZE, %r11d
1:	test %r11d, %r11d
	jz 2f
	add $7, %r11d
	shr $3, %r11d
	shl $MVX_ARGUMENTS_SHIFT, %r11d
	or $2, %r11d			/* Aligned for the widest vector. */
	mov %r11d, MVX_RECORD_ARGUMENTS - 8(%rsp)
	mov -8(%rsp), %r11
	jmp .Lcopy
2:	mov -8(%rsp), %r11		/* The entry goes on to the target. */
	mov %r11, MVX_ENTRY_FORWARD(%rbp)
	ret
end __mvx_call_forwarding

/* setjmp, vfork and the like. When they return again, the record is gone, so
 * its contents stay in %r12 to %r15, which the caller has given up. */
function __mvx_call_twice
	.cfi_personality PC_RELATIVE, __mvx_unwind_upward
	upward_frame
	mov (%rsp), %r14
	mov %rsp, %r15
	origin R15, 8
	.cfi_register RIP, R14
	get_side %r13
	mov MVX_PAIR_OUTER(%r13), %r12
	push %rbp
	mov %r12, MVX_RECORD_OUTER(%rsp)
	mov MVX_PAIR_DOWN(%r13), %r10
	mov %r10, MVX_RECORD_DOWN(%rsp)
	mov %rsp, MVX_PAIR_TOP(%r13)
	mov %r10, %rsp
	set_side $MVX_SIDE_DOWN, %r10
	call *%r11
	endbr64
	mov %r12, MVX_PAIR_OUTER(%r13)
	mov %rsp, MVX_PAIR_DOWN(%r13)
	set_side %r13, %r10
	mov %r15, %rsp
	mov %r14, (%rsp)
	ret
end __mvx_call_twice

/* Precedes __builtin_longjmp, whose target may be downward code. */
function __mvx_leaving
	upward_frame
	get_side %r10
	mov MVX_PAIR_OUTER(%r10), %r11
	mov %r11, MVX_PAIR_TOP(%r10)
	ret
end __mvx_leaving
