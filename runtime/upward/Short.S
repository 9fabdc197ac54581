/* memcpy and its relatives for short arguments, which are most, and for which a
 * crossing would cost more than the work. They use no stack, and leave all other
 * calls to glibc. Each image has its own copy. */
#include "runtime/upward/Assembly.inc"

	.text
.macro leave_to name
	mov \name@GOTPCREL(%rip), %r11
	jmp __mvx_call
.endm

/* Jumps unless the 16 bytes at the address lie in one page. */
.macro jump_if_near_page_end address, label
	mov \address, %eax
	and $4095, %eax
	cmp $4096 - 16, %eax
	ja \label
.endm

/* Copies the first and the last `size` bytes, which may overlap. */
.macro copy_ends move, first, last, size
	\move (%rsi), \first
	\move -\size(%rsi,%rdx), \last
	\move \first, (%rdi)
	\move \last, -\size(%rdi,%rdx)
	ret
.endm

/* A bit in %eax for each of the first 16. Sets the flags. */
.macro differing_bytes
	movups (%rdi), %xmm0
	movups (%rsi), %xmm1
	pcmpeqb %xmm1, %xmm0
	pmovmskb %xmm0, %eax
	xor $0xffff, %eax
.endm

function __mvx_short_memmove
	upward_frame
	mov %rdi, %rax
	cmp $16, %rdx
	jae 4f
	cmp $4, %edx
	jb 2f
	cmp $8, %edx
	jb 1f
	copy_ends mov, %rcx, %rsi, 8
1:	copy_ends mov, %ecx, %esi, 4
2:	cmp $1, %edx
	jb 3f
	movzbl (%rsi), %ecx
	je 1f
	movzwl -2(%rsi,%rdx), %esi
	mov %si, -2(%rdi,%rdx)
1:	mov %cl, (%rdi)
3:	ret
4:	cmp $32, %rdx
	ja 5f
	copy_ends movups, %xmm0, %xmm1, 16
5:	cmp $64, %rdx
	ja 6f
	movups 16(%rsi), %xmm2
	movups -32(%rsi,%rdx), %xmm3
	movups (%rsi), %xmm0
	movups -16(%rsi,%rdx), %xmm1
	movups %xmm0, (%rdi)
	movups %xmm2, 16(%rdi)
	movups %xmm3, -32(%rdi,%rdx)
	movups %xmm1, -16(%rdi,%rdx)
	ret
6:	leave_to memmove
end __mvx_short_memmove

/* Like glibc's, it returns the difference of the bytes. */
function __mvx_short_memcmp
	upward_frame
	lea -1(%rdx), %rcx
	cmp $16, %rcx
	jae 2f
	jump_if_near_page_end %edi, 3f
	jump_if_near_page_end %esi, 3f
	differing_bytes
	bts %ecx, %eax			/* The last byte decides if no other does. */
1:	bsf %eax, %ecx
	movzbl (%rdi,%rcx), %eax
	movzbl (%rsi,%rcx), %ecx
	sub %ecx, %eax
	ret
2:	test %rdx, %rdx
	jz 3f
	differing_bytes
	jnz 1b
3:	leave_to memcmp
end __mvx_short_memcmp

function __mvx_short_strlen
	upward_frame
	jump_if_near_page_end %edi, 1f
	movups (%rdi), %xmm0
	pxor %xmm1, %xmm1
	pcmpeqb %xmm1, %xmm0
	pmovmskb %xmm0, %eax
	bsf %eax, %eax
	jz 1f
	ret
1:	leave_to strlen
end __mvx_short_strlen
