/* The only code in a guest's process that is not the variant's.
 *
 * It turns each fault, and each kick, into a *trap*: the thread tells the deputy
 * where the kernel has saved its registers, and waits. The deputy changes those
 * as it likes, and wakes the thread, which returns into them.
 *
 * It uses none of the variant's memory, and no thread-local storage. */
#include "runtime/deputy/guest/Stub.h"

#define WRITE 64
#define EXIT_GROUP 94
#define SIGALTSTACK 132
#define SIGACTION 134
#define SIGPROCMASK 135
#define SIGTIMEDWAIT 137
#define SIGRETURN 139
#define GETTID 178

#define BIT(signal) (1 << ((signal) - 1))
/* SIGILL, SIGTRAP, SIGBUS, SIGFPE and SIGSEGV. */
#define TRAPS (BIT(4) | BIT(5) | BIT(7) | BIT(8) | BIT(11) | BIT(MVX_STUB_KICK))
#define SIGCHLD 17
/* SA_SIGINFO | SA_ONSTACK | SA_RESTORER */
#define ACTION_FLAGS 0x0c000004

.macro call number
	mov x8, #\number
	svc #0
.endm

	.text
	.globl _start
_start:
	b start
	.org MVX_STUB_CALL
	svc #0
	udf #0
	.org MVX_STUB_CLONE
	svc #0
	cbz x0, new_thread
	udf #0
	.org MVX_STUB_ARRIVAL
arrival:
	udf #0

/* The variant gets a stack of its own, so this one serves for traps. */
start:
	sub sp, sp, #32
	mov x20, #1
	stp x20, xzr, [sp]		/* SIG_IGN, so that no child must be reaped. */
	stp xzr, xzr, [sp, #16]
	mov x0, #SIGCHLD
	bl set_action

	adr x0, handler
	ldr x1, =ACTION_FLAGS
	stp x0, x1, [sp]
	adr x0, restorer
	mov x1, #-1
	stp x0, x1, [sp, #16]
	mov x21, #TRAPS
1:	tbz x21, #0, 2f
	mov x0, x20
	bl set_action
2:	add x20, x20, #1
	lsr x21, x21, #1
	cbnz x21, 1b

	mov x0, #~TRAPS
	str x0, [sp]
	mov x0, #2			/* SIG_SETMASK */
	mov x1, sp
	mov x2, #0
	call SIGPROCMASK
	sub x19, sp, #MVX_STUB_STACK_SIZE + 4096
new_thread:
	mov x0, #MVX_STUB_STACK_SIZE
	stp x19, xzr, [x19]
	str x0, [x19, #16]
	mov x0, x19
	mov x1, #0
	call SIGALTSTACK
	b arrival

set_action:
	mov x1, sp
	mov x2, #0
	mov x3, #8
	call SIGACTION
	ret

/* Writes a struct Trap: see ../Mailbox.h. */
handler:
	call GETTID
	mrs x3, tpidr_el0
	stp x0, x1, [sp, #-32]!
	stp x2, x3, [sp, #16]
1:	mov x0, #0
	mov x1, sp
	mov x2, #32
	call WRITE
	cmn x0, #4			/* EINTR */
	b.eq 1b
	cmp x0, #32
	b.ne 3f
	mov x0, #BIT(MVX_STUB_WAKE)
	str x0, [sp]
2:	mov x0, sp
	mov x1, #0
	mov x2, #0
	mov x3, #8
	call SIGTIMEDWAIT
	cmp x0, #MVX_STUB_WAKE
	b.ne 2b
	add sp, sp, #32
restorer:
	call SIGRETURN
3:	call EXIT_GROUP
