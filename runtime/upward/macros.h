/* With --libc=system, assembly files run downward. mvx-clang reads this in
 * place of defining the macro, where one command may compile both C and
 * assembly. */
#ifndef __ASSEMBLER__
#define __REVERSE_STACK__ 1
#endif
