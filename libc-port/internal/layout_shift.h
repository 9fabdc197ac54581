/* How far this variant's heap and stacks lie from where they would otherwise
 * start: a multiple of 16 below 256. mvx-cc defines the symbol for
 * --diversify=layout; see runtime/abi/layout.h. */
#ifndef MVX_LAYOUT_SHIFT_H
#define MVX_LAYOUT_SHIFT_H

#include <stddef.h>

extern const char __mvx_layout_shift[] __attribute__((__weak__));

static inline size_t layoutShift(void) { return (size_t)__mvx_layout_shift; }

#endif
