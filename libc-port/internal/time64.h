/* Read first by the second copy of each file in sources/time64.txt. The public
 * headers rename the public functions; this renames the others. */
#ifndef MVX_LIBC_TIME64_H
#define MVX_LIBC_TIME64_H

#define _TIME_BITS 64

#include <features.h>

/* musl's does not expand the name that it aliases. */
#define MVX_ALIAS(old) __attribute__((__weak__, __alias__(#old)))
#undef weak_alias
#define weak_alias(old, new) extern __typeof(old) new MVX_ALIAS(old)

#define __clock_gettime __time64_clock_gettime
#define __clock_nanosleep __time64_clock_nanosleep
#define __futimesat __time64_futimesat
#define __gmtime_r __time64_gmtime_r
#define __localtime_r __time64_localtime_r
#define __pthread_cond_timedwait __time64_pthread_cond_timedwait
#define __pthread_mutex_timedlock __time64_pthread_mutex_timedlock
#define __pthread_rwlock_timedrdlock __time64_pthread_rwlock_timedrdlock
#define __pthread_rwlock_timedwrlock __time64_pthread_rwlock_timedwrlock
#define __timedwait __time64_timedwait
#define __timedwait_cp __time64_timedwait_cp

/* These have no time in them, but share a file with one that has. */
#define __private_cond_signal __unused_private_cond_signal
#define __pthread_join __unused_pthread_join
#define pthread_join __unused_public_pthread_join
#define pthread_tryjoin_np __unused_public_pthread_tryjoin_np
#define timerfd_create __unused_public_timerfd_create

#endif /* MVX_LIBC_TIME64_H */
