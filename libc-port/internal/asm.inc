/* Included by each of the port's assembly files, which serve both stack
 * directions: a leaf that pushes no more than the linkage area holds runs
 * unchanged on an upward stack. */
#include "runtime/abi/upward.h"

#ifdef __REVERSE_STACK__
MVX_UPWARD_OBJECT
#endif

	.cfi_sections .debug_frame
	.section .note.GNU-stack, "", @progbits

/* Starts a function, in a section of its own. */
.macro function name, binding=globl
	.section .text.\name, "ax", @progbits
	.p2align 4
	.\binding \name
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro internal_function name
	.hidden \name
	function \name
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

/* Gives the current place another name, which a program may take over. */
.macro alias name
	.weak \name
	.type \name, @function
\name:
.endm

#ifdef __i386__
.macro save register
	push \register
	.cfi_adjust_cfa_offset 4
	.cfi_rel_offset \register, 0
.endm

.macro restore register
	pop \register
	.cfi_adjust_cfa_offset -4
	.cfi_restore \register
.endm
#endif
