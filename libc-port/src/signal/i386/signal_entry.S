/* Into and out of a signal handler: see deliver.c. */
#include "asm.inc"

/* Only this section can mark a signal frame. */
	.cfi_sections .eh_frame

/* Offsets in struct SignalFrame. */
#define NUMBER 4
#define LANDING_AREA 152
#define REGISTERS 180 /* From %edi on. */
#define SAVED_EIP 220
/* Past struct Landing and a linkage area. */
#define LANDING_SP 256
#define SYS_rt_sigreturn 173

/* SP points at the frame, near the top of the landing area. Upward code runs
 * from the area's bottom instead. */
internal_function __signal_entry
	.cfi_undefined %eip
	mov %esp, %eax
	mov NUMBER(%esp), %ecx
#ifdef __REVERSE_STACK__
	mov LANDING_AREA(%esp), %esp
	lea LANDING_SP(%esp), %esp
#else
	lea -8(%esp), %esp
#endif
	and $-MVX_STACK_ALIGN, %esp
	mov %eax, (%esp)
	mov %ecx, 4(%esp)
	call __signal_relocate
	hlt
end __signal_entry

/* __signal_switch(delivery, frame, sp). To a debugger, its caller is the
 * interrupted code. */
internal_function __signal_switch
	.cfi_signal_frame
	mov 4(%esp), %eax
	mov 8(%esp), %ebx
	mov 12(%esp), %esp
	.cfi_def_cfa %ebx, 0
	.set .Loffset, REGISTERS
	.irp register, edi, esi, ebp, esp, ebx, edx, ecx, eax
	.cfi_offset %\register, .Loffset
	.set .Loffset, .Loffset + 4
	.endr
	.cfi_offset %eip, SAVED_EIP
	mov %eax, (%esp)
	call __signal_deliver
	lea 4(%ebx), %esp
internal_label __restore_rt
	mov $SYS_rt_sigreturn, %eax
	int $0x80
	hlt
end __signal_switch
