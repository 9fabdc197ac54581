/* Children that share their parent's memory but not its signal state. */
#ifndef MVX_LIBC_SHARING_H
#define MVX_LIBC_SHARING_H

#include "landing.h"

/* Set once there has been such a child, other than posix_spawn()'s. */
extern hidden volatile int __memory_was_shared;

/* A child of vfork() uses its parent's landing area while the parent waits.
 * These three keep the child's alternate stack from becoming the parent's. */
hidden void __sharing_begin(void);
hidden void __sharing_save(struct Landing *landing);
hidden void __sharing_end(void);

#endif /* MVX_LIBC_SHARING_H */
