/* How the leader performs an operation on a process-shared lock for all
 * variants. Each variant fills in a request, and runs
 *
 *     if (meet(MVX_MEET_DELEGATE, &request) & 1) {
 *       if (leader)
 *         request.result = the C library's function, on the aliases;
 *       do
 *         meet(MVX_MEET_AWAIT, &request);
 *       while (!request.is_done);
 *     }
 *
 * The layout is the same for both word sizes. */
#ifndef MVX_ABI_LOCKS_H
#define MVX_ABI_LOCKS_H

#include <stdint.h>

/* A condition variable comes with its mutex. */
#define MVX_LOCK_OBJECTS 2

/* The operation does not change the object. */
#define MVX_LOCK_READS_ONLY 1
/* The object starts with its owner's thread ID, and the kernel changes that if
 * the owner dies. */
#define MVX_LOCK_IS_ROBUST 2

struct mvx_lock_object {
  /* The size is 0 if there is no such object. */
  uint64_t address;
  uint32_t size, flags;
  /* The monitor gives the leader the address of the object itself here. */
  uint64_t alias;
};

struct mvx_lock_request {
  /* The operation and its arguments, which the monitor only compares. */
  int64_t what[4];
  struct mvx_lock_object objects[MVX_LOCK_OBJECTS];
  /* 0, or the address of a 32-bit word. While that is not 0, a wait on the
   * first object times out at once. */
  uint64_t cancelled;
  /* The monitor copies the leader's to the followers. */
  int32_t result, value;
  uint64_t is_done;
};

#endif /* MVX_ABI_LOCKS_H */
