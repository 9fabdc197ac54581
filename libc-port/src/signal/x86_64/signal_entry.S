/* Into and out of a signal handler: see deliver.c. */
#include "asm.inc"

/* Only this section can mark a signal frame. */
	.cfi_sections .eh_frame

/* Offsets in struct SignalFrame. */
#define LANDING_AREA 24
#define REGISTERS 48
/* Past struct Landing and a linkage area. */
#define LANDING_SP 256
#define SYS_rt_sigreturn 15

/* SP points at the frame, near the top of the landing area. Upward code runs
 * from the area's bottom instead. */
internal_function __signal_entry
	.cfi_undefined %rip
	mov %edi, %esi
	mov %rsp, %rdi
#ifdef __REVERSE_STACK__
	mov LANDING_AREA(%rsp), %rsp
	lea LANDING_SP(%rsp), %rsp
#endif
	and $-MVX_STACK_ALIGN, %rsp
	call __signal_relocate
	hlt
end __signal_entry

/* __signal_switch(delivery, frame, sp). To a debugger, its caller is the
 * interrupted code. */
internal_function __signal_switch
	.cfi_signal_frame
	mov %rsi, %rbx
	mov %rdx, %rsp
	.cfi_def_cfa %rbx, 0
	.set .Loffset, REGISTERS
	.irp register, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip
	.cfi_offset %\register, .Loffset
	.set .Loffset, .Loffset + 8
	.endr
	call __signal_deliver
	lea 8(%rbx), %rsp
internal_label __restore_rt
	mov $SYS_rt_sigreturn, %eax
	syscall
	hlt
end __signal_switch
