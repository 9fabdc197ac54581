/* Upward code beside prebuilt code: the contract between the compiler, the part
 * of the runtime that every image holds, and the program's part.
 * docs/upward-abi.md explains it. x86-64 only.
 *
 * A thread has a pair of stacks: the ordinary one, and an upward one. A
 * function's address is its downward entry, which prebuilt code can call:
 *
 *     f:      endbr64
 *             lea   body(%rip), %r11       in an encoding that nobody else uses
 *             jmp   __mvx_enter            switches stacks, and calls r11
 *     body:   ...                          upward callers come here
 *
 * Upward code does not know what it calls, so it asks:
 *
 *             lea   g@PLT(%rip), %r11      in the same encoding
 *             call  __mvx_call             jumps to a body, or switches stacks
 *
 * mvx-ld turns that into a direct call where g is upward and in the same image.
 */
#ifndef MVX_ABI_CROSSING_H
#define MVX_ABI_CROSSING_H

/* Every object with such code refers to this symbol, which the runtime defines.
 * Its number is the version of this ABI. */
#define MVX_CROSSING_SYMBOL __mvx_needs_mreverse_stack_and_libc_system_abi1

/* The first bytes of a downward entry, and how far behind it the body is. The
 * REX prefix 0x4f has two bits that mean nothing here, so no assembler sets
 * them. */
#define MVX_ENDBR 0xf3, 0x0f, 0x1e, 0xfa
#define MVX_MARKED_LEA 0x4f, 0x8d, 0x1d
#define MVX_ENTRY_SIGNATURE MVX_ENDBR, MVX_MARKED_LEA, 5, 0, 0, 0
#define MVX_ENTRY_SIZE 16

/* A crossing copies stack arguments, which a 32-bit word describes: their
 * number of 8-byte words times 16, plus log2(alignment / 16). A caller leaves
 * it in the callee's scratch word. A callee's body starts with endbr64 and an
 * 8-byte no-op that ends with it. */
#define MVX_ARGUMENTS_SHIFT 4
#define MVX_ARGUMENTS_IN_BODY 8

/* A call to downward code leaves a record in the linkage area. Its address is
 * 16 bytes below the origin, and these are offsets from there. A frame that an
 * unwinder has resumed may write a return address over an odd word, so the
 * even words hold what is still needed then. */
#define MVX_RECORD_PAIR (-8)
#define MVX_RECORD_OUTER (-16)
#define MVX_RECORD_DOWN (-32)
#define MVX_RECORD_ARGUMENTS (-48)
/* The parked SP of a call that comes back to the upward stack. */
#define MVX_RECORD_NEXT_SP 80

/* The entry of a variadic function cannot know how much to copy. It calls the
 * body before MVX_WIDE_CALL's no-op with size 0, and with its own frame pointer
 * in rbp, so that va_start finds the arguments where they are. A body that
 * would pass them all on to downward code stores the target here, and returns.
 */
#define MVX_ENTRY_FORWARD (-32)

/* The start of a pair of stacks. While upward code runs, OUTER is the record of
 * the last call that left the upward stack and has not returned, and DOWN is
 * where the other stack stands. While downward code runs, TOP is that record.
 */
#define MVX_PAIR_OUTER 0
#define MVX_PAIR_DOWN 8
#define MVX_PAIR_TOP 16

/* The thread-local __mvx_upward_thread starts with a word that says on which
 * side the thread is. In upward code it is the pair's address. While an
 * exception is on its way into upward frames, it is the unwinder's SP, plus 1.
 */
#define MVX_SIDE_DOWN 0
#define MVX_SIDE_UNWINDING 1

/* The instruction after a call of downward code, by which backtrace() knows
 * that frame: `mov -8(%rbp), %r11`, again with a needless bit. */
#define MVX_RETURN_SIGNATURE 0x4e, 0x8b, 0x5d, 0xf8

#endif /* MVX_ABI_CROSSING_H */
