// Stored objects and programs hold code that was compiled against version 1 of
// agent.h and order.h, and a later monitor may run it. These numbers are frozen:
// never change them, and add a file for a new version. A structure may grow at
// its end, and what only the monitor and its agent read is left out.
//
// RUN: clang -m64 -fsyntax-only -I %mvx_source %s
// RUN: clang -m32 -fsyntax-only -I %mvx_source %s

#include "runtime/abi/agent.h"
#include "runtime/abi/order.h"

#define NUMBER(name, value) _Static_assert((name) == (value), #name)
#define FIELD(type, field, offset, size)                                       \
  NUMBER(offsetof(struct type, field), offset);                                \
  NUMBER(sizeof((struct type *)0)->field, size)
#define TYPE(name, ...)                                                        \
  NUMBER(__builtin_types_compatible_p(name, __VA_ARGS__), 1)

NUMBER(MVX_AGENT_VERSION, 1);
NUMBER(MVX_AT_PROCESS, 0x6d7678);
NUMBER(MVX_MAX_VARIANTS, 16);
NUMBER(MVX_SYS_MEET, 511);
NUMBER(MVX_MEET_VISIT, 0);
NUMBER(MVX_MEET_COMMIT, 1);
NUMBER(MVX_MEET_BEGIN, 2);
NUMBER(MVX_FUTEX_IN_STEP, 0x6d767866);
NUMBER(MVX_MAX_SHARED_RANGES, 240);
NUMBER(MVX_ORDER_RING_SIZE, 65536);
NUMBER(MVX_ATTENTION_SIGNAL, 1);
NUMBER(MVX_ATTENTION_SHARED, 2);

FIELD(mvx_process, version, 0, 4);
FIELD(mvx_process, variant, 4, 4);
FIELD(mvx_process, variants, 8, 4);
FIELD(mvx_process, ordering, 12, 4);
FIELD(mvx_process, fast_call, 16, 8);
FIELD(mvx_process, shared_count, 24, 4);
FIELD(mvx_process, shared, 32, 3840);
FIELD(mvx_process, shared[0].start, 32, 8);
FIELD(mvx_process, shared[0].end, 40, 8);
FIELD(mvx_process, order_begin, 3872, 8);
FIELD(mvx_process, order_creation, 3880, 8);
FIELD(mvx_process, is_linked, 3888, 8);

FIELD(mvx_thread, self, 0, 8);
FIELD(mvx_thread, process, 8, 8);
FIELD(mvx_thread, leader, 16, 8);
FIELD(mvx_thread, followers, 24, 128);
FIELD(mvx_thread, resume, 152, 8);
FIELD(mvx_thread, busy, 160, 4);
FIELD(mvx_thread, alone, 164, 4);
FIELD(mvx_thread, operations, 168, 8);
FIELD(mvx_thread, order, 176, 128);

FIELD(mvx_leader_area, attention, 0, 4);
FIELD(mvx_leader_area, order, 64, 448);
FIELD(mvx_leader_area, order_ring, 4096, 65536);
FIELD(mvx_follower_area, order, 0, 512);

NUMBER(MVX_FAST_CALL_OFFSET, 16);
NUMBER(MVX_RESUME_OFFSET, 152);
NUMBER(__builtin_strcmp(MVX_ORDER_SYMBOL_PREFIX, "__mvx_order1_"), 0);
TYPE(mvx_order_end, int(void));
TYPE(mvx_order_begin, mvx_order_end *(const volatile void *, size_t));
TYPE(mvx_order_creation, void(int));
