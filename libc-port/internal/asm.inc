/* Included by each of the port's assembly files, which serve both stack
 * directions: a leaf that pushes no more than the linkage area holds runs
 * unchanged on an upward stack. */
#include "runtime/abi/upward.h"

#ifdef __REVERSE_STACK__
MVX_UPWARD_OBJECT
#endif

	.cfi_sections .debug_frame
	.section .note.GNU-stack, "", @progbits

/* Call-frame information: .Ldepth bytes have been pushed, the last of them being
 * the register with the given DWARF number. On i386 gdb needs the negated
 * frame address that llvm-passes/ReverseStack/UnwindTables.cpp explains. */
#if defined(__i386__) && defined(__REVERSE_STACK__)
#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_neg 0x1f
#define DW_OP_plus_uconst 0x23
#define DW_OP_breg_esp 0x74
#define DWARF_ESP 4
#define DWARF_EIP 8

.macro describe_depth
	.cfi_escape DW_CFA_def_cfa_expression, 3, DW_OP_breg_esp, .Ldepth, DW_OP_neg
.endm
.macro describe_slot number
	.cfi_escape DW_CFA_expression, \number, 3, DW_OP_plus_uconst, .Ldepth, DW_OP_neg
.endm
.macro describe_entry
	.set .Ldepth, 4
	describe_depth
	describe_slot DWARF_EIP
	.cfi_escape DW_CFA_val_expression, DWARF_ESP, 1, DW_OP_neg
.endm
#else
.macro describe_depth
	.cfi_def_cfa_offset .Ldepth
.endm
.macro describe_slot number
	.cfi_offset 0+\number, -.Ldepth
.endm
.macro describe_entry
	.set .Ldepth, __SIZEOF_POINTER__
.endm
#endif

/* Starts a function, in a section of its own. */
.macro function name, binding=globl
	.section .text.\name, "ax", @progbits
	.p2align 4
	.\binding \name
	.type \name, @function
\name:
	.cfi_startproc
	describe_entry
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

/* A place that only the library knows by name. */
.macro internal_label name
	.globl \name
	.hidden \name
\name:
.endm

#ifdef __i386__
	.set .Lebx, 3
	.set .Lebp, 5
	.set .Lesi, 6
	.set .Ledi, 7

.macro save registers:vararg
	.irp register, \registers
	push %\register
	.set .Ldepth, .Ldepth + 4
	describe_depth
	describe_slot .L\register
	.endr
.endm

.macro restore registers:vararg
	.irp register, \registers
	pop %\register
	.set .Ldepth, .Ldepth - 4
	describe_depth
	.cfi_restore %\register
	.endr
.endm
#endif
