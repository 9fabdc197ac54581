/* What compiled code and the ordering code share.
 *
 * Once mvx_process.ordering is set, an atomic operation runs as
 *
 *     do {
 *       end = process->order_begin(address, size);
 *       the operation;
 *     } while (end && end());
 *
 * A fence has a null address. A size of 0 stands for a relaxed load, which need
 * not see the latest value in a shared mapping.
 *
 * Volatile stores and compiler barriers are bracketed too, with one of the
 * MVX_ORDER_* bits in the size. They matter for shared mappings, where other
 * processes must see stores in the program's order. Where threads take turns,
 * all volatile accesses are ordered. */
#ifndef MVX_ABI_ORDER_H
#define MVX_ABI_ORDER_H

/* For assembly. */
#define MVX_FAST_CALL_OFFSET 16
#define MVX_RESUME_OFFSET 152

#ifndef __ASSEMBLER__
#include <stddef.h>

/* Objects hold a copy of the code that finds order_begin. Its symbols start
 * with this, so that a later version can be linked beside it. */
#define MVX_ORDER_SYMBOL_PREFIX "__mvx_order1_"

#define MVX_ORDER_BARRIER (1U << 30)
#define MVX_ORDER_VOLATILE (1U << 29)
/* With the latter: the last store of any kind was a volatile one too. */
#define MVX_ORDER_IN_RUN (1U << 28)
/* Any other volatile access, which matters only for turns. */
#define MVX_ORDER_FLAG (1U << 27)

/* Returns 1 if the operation must be repeated, and otherwise 0. */
typedef int mvx_order_end(void);
typedef mvx_order_end *mvx_order_begin(const volatile void *address,
                                       size_t size);

/* Called with 1 before a sanitizer's pthread_create, and with 0 after it. */
typedef void mvx_order_creation(int is_starting);
#endif

#endif /* MVX_ABI_ORDER_H */
