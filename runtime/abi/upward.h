/* The upward-stack ABI. The compiler, the C library and users' assembly all
 * take its constants from here; docs/upward-abi.md draws and explains it.
 * Programs include this file as <mvx/upward.h>, from C or from assembly.
 *
 * A call looks as it does in the System V ABI: registers, SP 16-aligned at the
 * call, the return address at SP on entry, and the stack arguments ascending
 * just above it. What changes is who owns the memory around SP:
 *
 *      higher   free, then the frames of later calls
 *               the callee's locals
 *               stack arguments                       <- SP at the call
 *               return address          \             <- SP on entry
 *               callee-saved registers   > linkage area, which the caller
 *               one scratch word        /  leaves empty for the callee
 *      lower    the caller's locals
 */
#ifndef MVX_ABI_UPWARD_H
#define MVX_ABI_UPWARD_H

/* Bytes below SP that a caller leaves empty at a call. */
#define MVX_LINKAGE_SIZE_X86_64 64
#define MVX_LINKAGE_SIZE_I386 24

/* SP is a multiple of this at every call. */
#define MVX_STACK_ALIGN 16

/* A variadic function puts its locals above its arguments, so it must know
 * where those end. A call with at most this many bytes of stack arguments is
 * "narrow" and says nothing. Any other call is "wide": it is followed at once
 * by an 8-byte no-op, MVX_WIDE_CALL_OPCODE and then the 32-bit size of the
 * arguments, and that size is also listed in MVX_WIDE_CALL_SECTION. */
#define MVX_NARROW_CALL_SIZE 128
#define MVX_WIDE_CALL_OPCODE 0xff841f0f /* nopl SIZE(%rdi,%rdi,8) */
#define MVX_WIDE_CALL_SECTION mvx_wide_calls

/* At every instruction, live data ends at most this far above SP, plus the
 * largest size in MVX_WIDE_CALL_SECTION. A signal handler's frames start
 * beyond that. All memory below SP is live, so the kernel must never write a
 * signal frame there. */
#define MVX_RED_ZONE_SIZE 512

/* Every object with upward code refers to this symbol, and only the upward
 * start-up code defines it. Its number is the version of this ABI. */
#define MVX_UPWARD_SYMBOL __mvx_needs_mreverse_stack_abi1

/* `ld -r` can join upward code with any other, so an object also says which
 * code is upward. This section, which a final link drops, has three 32-bit
 * words for each source file: the start and size of its .text, and 1 if all its
 * code elsewhere is in functions that hold a no-op relocation to
 * MVX_UPWARD_SYMBOL. */
#define MVX_UPWARD_EXTENT_SECTION .mvx.upward.extent

/* The least guard beyond a stack that the C library maps. Frames that could
 * step over it are probed. */
#define MVX_LEAST_GUARD_SIZE 65536

/* Inline assembly that uses the stack is refused unless it holds this comment,
 * by which its author says that it follows this ABI:
 *   __asm__(MVX_UPWARD_ASM "call helper" ...); */
#define MVX_UPWARD_ASM_TAG "mvx: upward"
#define MVX_UPWARD_ASM "/* " MVX_UPWARD_ASM_TAG " */\n"

/* The text of one of these macros. */
#define MVX_STRING(...) MVX_STRING_UNEXPANDED(__VA_ARGS__)
#define MVX_STRING_UNEXPANDED(...) #__VA_ARGS__

/* clang-format off */

/* A source file's entry in MVX_UPWARD_EXTENT_SECTION. 8191 is the last
 * subsection. */
#define MVX_UPWARD_EXTENT(complete)                                            \
  .pushsection .text, 8191;                                                    \
  8191:                                                                        \
  .popsection;                                                                 \
  .pushsection MVX_UPWARD_EXTENT_SECTION, "e", @progbits;                      \
  .long .text, 8191b - .text, complete;                                        \
  .popsection

/* An assembly file says with this line that it follows this ABI. */
#define MVX_UPWARD_OBJECT                                                      \
  MVX_UPWARD_EXTENT(0);                                                        \
  .pushsection .mvx.upward, "aR", @progbits;                                   \
  .hidden MVX_UPWARD_SYMBOL;                                                   \
  .long MVX_UPWARD_SYMBOL - .;                                                 \
  .popsection

/* Follows a call with more than MVX_NARROW_CALL_SIZE bytes of arguments. */
#define MVX_WIDE_CALL(size)                                                    \
  .long MVX_WIDE_CALL_OPCODE, size;                                            \
  .pushsection MVX_WIDE_CALL_SECTION, "aR", @progbits;                         \
  .balign 4;                                                                   \
  .long (size);                                                                \
  .popsection

/* clang-format on */

#ifdef __i386__
#define MVX_LINKAGE_SIZE MVX_LINKAGE_SIZE_I386
#else
#define MVX_LINKAGE_SIZE MVX_LINKAGE_SIZE_X86_64
#endif

#endif /* MVX_ABI_UPWARD_H */
