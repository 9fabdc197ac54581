/* The contract of --diversify=heap: between mvx-cc, the allocator of
 * runtime/heap, and the monitor. */
#ifndef MVX_ABI_HEAP_H
#define MVX_ABI_HEAP_H

/* An absolute symbol whose value is the variant's number. */
#define MVX_HEAP_VARIANT_SYMBOL "__mvx_heap_variant"

/* A reason for the call of agent.h, which one variant makes alone. The address
 * and the size are a message's. Under the monitor it does not return. */
#define MVX_MEET_HEAP_ERROR 33

#endif /* MVX_ABI_HEAP_H */
