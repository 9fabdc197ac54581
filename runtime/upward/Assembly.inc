/* What the assembly files of this folder share. */
#include "runtime/abi/crossing.h"
#include "runtime/abi/upward.h"

	.section .note.GNU-stack, "", @progbits

/* Indirect branches land on endbr64. Shadow stacks are not claimed. */
	.section .note.gnu.property, "a", @note
	.balign 8
	.long 4, 16, 5
	.asciz "GNU"
	.long 0xc0000002, 4, 1, 0

.macro function name
	.p2align 5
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

/* Loads the offset of this thread's state from %fs. */
.macro thread register
	mov __mvx_upward_thread@GOTTPOFF(%rip), \register
.endm

#if defined MVX_FOR_LIBRARY || defined MVX_FOR_PLAIN_PROGRAM
.macro get_side register
	thread \register
	mov %fs:(\register), \register
.endm
.macro set_side value, scratch
	thread \scratch
	movq \value, %fs:(\scratch)
.endm
#else
.macro get_side register
	mov %fs:__mvx_upward_thread@TPOFF, \register
.endm
.macro set_side value, scratch
	movq \value, %fs:__mvx_upward_thread@TPOFF
.endm
#endif

/* A personality routine's address, as 4 bytes relative to their own. */
#define PC_RELATIVE 0x1b

/* A personality routine that notes, as an exception passes, on which side it
 * will land. The signal wrapper needs that before the landing pad can say so. */
.macro personality name, side
function \name
	endbr64
	test $2, %sil			/* _UA_CLEANUP_PHASE */
	jz 1f
	lea \side, %rcx
	set_side %rcx, %rax
1:	mov $8, %eax			/* _URC_CONTINUE_UNWIND */
	ret
end \name
.endm

#define RAX 0
#define RBP 6
#define RSP 7
#define R14 14
#define R15 15
#define RIP 16

/* Frames on the upward stack give gdb the negated origin as their address; see
 * llvm-passes/ReverseStack/UnwindTables.cpp. The origin is register + offset. */
.macro origin register, offset
	.cfi_escape 0x0f, 3, 0x70 + \register, \offset, 0x1f
.endm

/* The register is saved that far below the origin. */
.macro saved register, depth
	.cfi_escape 0x10, \register, 3, 0x23, \depth, 0x1f
.endm

.macro upward_frame
	origin RSP, 8
	.cfi_escape 0x16, RSP, 1, 0x1f
	saved RIP, 8
.endm
