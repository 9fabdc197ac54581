/* The ways onto the upward stack other than a return: calls from downward code,
 * with the function's body in %r11, and landing pads. */
#include "runtime/upward/Assembly.inc"
#include "runtime/upward/Offsets.h"

/* An entry's frame, from %rbp. MVX_ENTRY_FORWARD is in the gap. */
#define OLD_SIDE (-8)
#define PAIR (-16)
#define RECORD (-24)
#define ARGUMENTS (-40)
#define SAVED (-48)

	.section mvx_upward, "ax", @progbits
	personality __mvx_unwind_downward, MVX_SIDE_DOWN

/* Libraries use this second name. */
.macro exported name
	.globl __mvx_upward_\name
	.type __mvx_upward_\name, @function
__mvx_upward_\name:
	endbr64
.endm

.macro push_frame
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
.endm

/* What C may change, and an argument may be in. */
.macro volatile_registers operation
	.set offset, SAVED
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	\operation %\register, offset
	.set offset, offset - 8
	.endr
.endm

.macro save register, offset
	mov \register, \offset(%rbp)
.endm

.macro restore register, offset
	mov \offset(%rbp), \register
.endm

/* Makes the pair in `pair` this thread's, with SP as its downward end, and
 * leaves its last record in `record`. */
.macro take_pair pair, record
	get_side \record
	mov \record, OLD_SIDE(%rbp)
	set_side \pair, \record
	mov \pair, PAIR(%rbp)
	mov %rsp, MVX_PAIR_DOWN(\pair)
	mov MVX_PAIR_TOP(\pair), \record
	mov \record, MVX_PAIR_OUTER(\pair)
	mov \record, RECORD(%rbp)
.endm

/* Goes back to the downward stack. Changes %r10 and %r11. */
.macro give_back_pair depth
	mov PAIR(%rbp), %r11
	mov RECORD(%rbp), %r10
	mov %r10, MVX_PAIR_TOP(%r11)
	lea \depth(%rbp), %rsp
	mov OLD_SIDE(%rbp), %r11
	set_side %r11, %r10
.endm

/* Any function. It changes no register but %r11. */
function __mvx_enter_copying
	exported enter_copying
	push_frame
	mov %rax, SAVED(%rbp)
	mov MVX_ARGUMENTS_IN_BODY(%r11), %eax
	mov %eax, ARGUMENTS(%rbp)
	mov SAVED(%rbp), %rax
	jmp .Lany
end __mvx_enter_copying

/* No stack arguments, and %rax and %r10 are free. */
function __mvx_enter
	exported enter
	push_frame
	thread %r10
	mov %rbp, %rax
	sub %fs:THREAD_OWN_STACK(%r10), %rax
	cmp %fs:THREAD_OWN_STACK + 8(%r10), %rax
	jae 1f
	mov %fs:THREAD_HOME + MVX_PAIR_TOP(%r10), %rax
	cmp MVX_RECORD_DOWN(%rax), %rbp
	jb .Lplain
1:	movl $0, ARGUMENTS(%rbp)
	jmp .Lany
end __mvx_enter

/* gdb lets a caller's frame address be lower than its callee's only in a
 * function of this name. */
	.type __morestack, @function
__morestack:
	.cfi_startproc
	.cfi_personality PC_RELATIVE, __mvx_unwind_downward
	.cfi_def_cfa %rbp, 16
	.cfi_offset %rbp, -16
.Lplain:
	mov %fs:THREAD_SELF(%r10), %rax
	add $THREAD_HOME, %rax
	add $RECORD, %rsp
	and $-MVX_STACK_ALIGN, %rsp
	take_pair %rax, %r10
	lea MVX_RECORD_NEXT_SP(%r10), %rsp
	call *%r11
	give_back_pair RECORD
	.cfi_remember_state
	leave
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_restore_state

.Lany:	add $SAVED - 8 * 8, %rsp
	and $-MVX_STACK_ALIGN, %rsp
	volatile_registers save
	movq $0, MVX_ENTRY_FORWARD(%rbp)
	mov %rbp, %rdi
	call __mvx_choose_pair
	take_pair %rax, %rdi

	mov ARGUMENTS(%rbp), %ecx
	mov %ecx, %edx
	and $(1 << MVX_ARGUMENTS_SHIFT) - 1, %ecx
	mov $-MVX_STACK_ALIGN, %rax
	shl %cl, %rax
	add $MVX_RECORD_NEXT_SP - 1, %rdi
	sub %rax, %rdi
	and %rax, %rdi
	mov %rdi, %rsp
	xor %ecx, %ecx
	shr $MVX_ARGUMENTS_SHIFT, %edx
	jz 2f
1:	mov 16(%rbp,%rcx,8), %rax
	mov %rax, (%rsp,%rcx,8)
	inc %ecx
	cmp %edx, %ecx
	jb 1b

2:	volatile_registers restore
	call *%r11
	.long MVX_WIDE_CALL_OPCODE, 0
	mov %r10, SAVED(%rbp)
	give_back_pair SAVED
	mov PAIR(%rbp), %r11
	movq $0, PAIR_KEY(%r11)
	mov SAVED(%rbp), %r10
	mov MVX_ENTRY_FORWARD(%rbp), %r11
	leave
	.cfi_def_cfa %rsp, 8
	test %r11, %r11
	jnz 1f
	ret
1:	jmp *%r11
	.cfi_endproc
	.size __morestack, . - __morestack

.macro jump_if_holds_sp label
	mov %rsp, %rsi
	sub PAIR_STACK(%rcx), %rsi
	cmp PAIR_STACK + 8(%rcx), %rsi
	jb \label
.endm

/* Called first by a landing pad, and after __builtin_setjmp has returned again.
 * It drops the records of the calls that were skipped. They lie above SP, but
 * the signal wrapper spares them. It keeps %rax and %rdx. */
function __mvx_landed
	upward_frame
	exported landed
	thread %rdi
	mov %fs:THREAD_LIKELY_PAIR(%rdi), %rcx
	jrcxz 1f
	jump_if_holds_sp 3f
1:	mov %fs:0, %rcx
	lea THREAD_HOME(%rcx,%rdi), %rcx
	jump_if_holds_sp 3f
	lea __mvx_newest_pair - PAIR_OLDER(%rip), %rcx
2:	mov PAIR_OLDER(%rcx), %rcx
	jump_if_holds_sp 3f
	jmp 2b

3:	mov MVX_PAIR_OUTER(%rcx), %rsi
	lea 8(%rsi), %r8
	cmp %rsp, %r8
	jb 4f
	mov MVX_RECORD_DOWN(%rsi), %r8
	mov %r8, MVX_PAIR_DOWN(%rcx)
	mov MVX_RECORD_OUTER(%rsi), %r8
	mov %r8, MVX_PAIR_OUTER(%rcx)
	jmp 3b

4:	mov %rcx, %fs:THREAD_LIKELY_PAIR(%rdi)
	mov %rcx, %fs:(%rdi)
	ret
end __mvx_landed
