/* The agent's ways in and out on AArch64: see Landmarks in Protocol.h.
 *
 * The caller pushes x16 and x30, and calls `entry` with a system call in the
 * kernel's registers. That changes only x0, to the result, and x16, which is 0
 * unless the call is still to be made.
 *
 * Such a variant never leads, so it has no gate. */
#include "runtime/abi/agent.h"

	.section .landmarks, "a"
image:
	.long entry - image, entry - image
	.long 0, 0
	.long recovery - image
	.long 0, 0
	.long turn_return - image
	.long AgentRules - image

	.text
	.balign 4
	.globl agentCopy, agentOwnCall
	.hidden agentCopy, agentOwnCall, agentCall, agentQueue, AgentRules

/* The end of the agent's stack, upward from its stack pointer. From x19 on, the
 * order is that of Arch::SavedByAgent. */
#define SAVED_SIZE (38 * 8)
#define WORDS 0
#define OTHERS (8 * 8)
#define FLAGS (19 * 8)
#define X19 (22 * 8)
#define X17_AND_PC (34 * 8)
#define X16_AND_SP (36 * 8)

.macro thread register
	mrs \register, tpidr_el0
	ldr \register, [\register, #8]
.endm

/* `how` is stp or ldp, and `one` str or ldr. */
.macro others how, one
	\how x8, x0, [sp, #WORDS]
	\how x1, x2, [sp, #WORDS + 16]
	\how x3, x4, [sp, #WORDS + 32]
	\one x5, [sp, #WORDS + 48]
	\how x6, x7, [sp, #OTHERS]
	\how x9, x10, [sp, #OTHERS + 16]
	\how x11, x12, [sp, #OTHERS + 32]
	\how x13, x14, [sp, #OTHERS + 48]
	\how x15, x18, [sp, #OTHERS + 64]
	\how x19, x20, [sp, #X19]
	\how x21, x22, [sp, #X19 + 16]
	\how x23, x24, [sp, #X19 + 32]
	\how x25, x26, [sp, #X19 + 48]
	\how x27, x28, [sp, #X19 + 64]
	\one x29, [sp, #X19 + 80]
.endm

/* Moves to the agent's stack. x16 and x30 are on the caller's, and x30 is where
 * to go on. A backtrace finds the registers as they were before the push. */
.macro save
	thread x16
	add x16, x16, #MVX_THREAD_SIZE
	sub x16, x16, #SAVED_SIZE
	stp x17, x30, [x16, #X17_AND_PC]
	ldp x17, x30, [sp]
	str x30, [x16, #X19 + 88]
	add x30, sp, #16
	stp x17, x30, [x16, #X16_AND_SP]
	mov sp, x16
	others stp, str
	mrs x16, nzcv
	stp x16, x8, [sp, #FLAGS]
.endm

/* Leaves the caller's stack pointer in x30. */
.macro restore
	others ldp, ldr
	ldp x17, x8, [sp, #FLAGS]
	msr nzcv, x17
	ldr x17, [sp, #X17_AND_PC]
	ldr x30, [sp, #X16_AND_SP + 8]
.endm

entry:
	save
	mov x0, sp
	thread x1
	bl agentCall
	tbz w0, #0, recovery
	ldr x0, [sp, #WORDS]
	str x0, [sp, #WORDS + 8]
	mov x16, #0
	b leave
recovery:
	thread x16
	add x16, x16, #MVX_THREAD_SIZE
	sub x16, x16, #SAVED_SIZE
	mov sp, x16
leave:
	restore
	str x16, [x30, #-32]
	ldr x16, [sp, #X17_AND_PC + 8]
	sub sp, x30, #16
	mov x30, x16
	ldr x16, [sp, #-16]
	ret

/* Changes no register. No instruction could then jump to where the thread goes
 * on, so the deputy does that, at the trap. */
turn_return:
	stp x16, x30, [sp, #-16]!
	save
	thread x0
	bl agentQueue
	restore
	sub sp, x30, #16
	ldp x16, x30, [sp], #16
	udf #2

agentCopy:
	cmp x2, #8
	b.lo 1f
	ldr x3, [x1], #8
	str x3, [x0], #8
	sub x2, x2, #8
	b agentCopy
1:	cbz x2, 2f
	ldrb w3, [x1], #1
	strb w3, [x0], #1
	sub x2, x2, #1
	b 1b
2:	ret

agentOwnCall:
	mov x8, x0
	mov x0, x1
	mov x1, x2
	mov x2, x3
	mov x3, x4
	mov w4, #MVX_FUTEX_OWN & 0xffff
	movk w4, #MVX_FUTEX_OWN >> 16, lsl #16
	svc #0
	ret
