/* Process-shared locks, beside processes that use glibc.
 *
 * Semaphores and spin locks follow glibc's protocols. The other objects are
 * musl's, and one with glibc's marks on it ends the program. The marks are in
 * words that musl leaves alone. A process on glibc never gets one of musl's. */
#ifndef MVX_LIBC_SHARED_LOCKS_H
#define MVX_LIBC_SHARED_LOCKS_H

#include "pthread_impl.h"

#include <semaphore.h>

hidden _Noreturn void __refuse_glibc_object(const char *what);
hidden _Noreturn void __refuse_kernel_mutex(void);

enum { IS_WIDE = sizeof(long) == 8 };

/* In a mutex's type. The kernel takes part in one that is robust or inherits
 * priorities. */
enum { MUTEX_NEEDS_KERNEL = 4 | 8, MUTEX_SHARED = 128 };

/* A shared mutex has this where glibc counts users. glibc overwrites the type
 * when it tries to lock, and then only the tag tells. No pointer is odd. */
enum { MUTEX_TAG_WORD = IS_WIDE ? 3 : 4, MUTEX_TAG = 0x6d767801 };

/* A thread keeps a list of the mutexes that it owns. The links are addresses,
 * which differ between variants, so they are kept out of shared memory. */
static inline int __is_listed(int type) {
  return !(type & MUTEX_SHARED) || type & MUTEX_NEEDS_KERNEL;
}

/* On i386, musl has the links in both of these words. */
static inline void __check_mutex(const pthread_mutex_t *mutex) {
  unsigned kind = mutex->__u.__i[IS_WIDE ? 4 : 3];
  if ((kind && kind < 4096) || (!(mutex->_m_type & MUTEX_SHARED) &&
                                mutex->__u.__i[MUTEX_TAG_WORD] == MUTEX_TAG))
    __refuse_glibc_object("mutex");
}

/* glibc would take one of musl's readers for a free lock. So musl's words move
 * out of its way, and to glibc a shared rwlock has a writer for good. */
#undef _rw_shared
#undef _rw_lock
#undef _rw_waiters
#define _rw_shared __u.__i[1]
#define _rw_lock __u.__vi[4]
#define _rw_waiters __u.__vi[5]

static inline void __close_rwlock_to_glibc(pthread_rwlock_t *lock) {
  lock->__u.__i[0] = 3;
  lock->__u.__i[2] = lock->__u.__i[3] = 1;
}

/* glibc's waiters change words 2 and 3, and its attributes are in 6 or 7. */
static inline void __check_rwlock(const pthread_rwlock_t *lock) {
  const int *words = lock->__u.__i;
  if (((words[2] | words[3]) & ~1) | words[6] | words[7])
    __refuse_glibc_object("rwlock");
}

/* glibc has its attributes and waiters in word 8, or in later versions 7. */
static inline void __check_cond(const pthread_cond_t *condition) {
  if (condition->__u.__i[7] | condition->__u.__i[8])
    __refuse_glibc_object("condition variable");
}

/* musl's lock for a private one would be word 8. */
#undef _c_lock
#define _c_lock __u.__vi[9]

static inline void __check_barrier(const pthread_barrier_t *barrier) {
  if (barrier->_b_limit >= 0 && barrier->__u.__i[3] == 128)
    __refuse_glibc_object("barrier");
}

/* glibc's process-shared semaphore:
 *
 *              word 0                        1         2     3
 *     x86-64   value                         waiters   128
 *     i386     2 * value + "may have any"    128       0     waiters
 *
 * Word 2 is the opposite in a private one, which follows musl's protocol. */
enum {
  SEM_SHARED_MARK = IS_WIDE ? 128 : 0,
  SEM_ONE = IS_WIDE ? 1 : 2,
  SEM_WAITERS_WORD = IS_WIDE ? 1 : 3,
};

static inline int __is_shared_sem(const sem_t *semaphore) {
  return ((const int *)semaphore->__val)[2] == SEM_SHARED_MARK;
}

hidden void __shared_sem_init(sem_t *semaphore, unsigned value);
hidden int __shared_sem_post(sem_t *semaphore);
hidden int __shared_sem_trywait(sem_t *semaphore);
/* The file of a named semaphore. The buffer has NAME_MAX + 10 bytes. */
hidden char *__sem_mapname(const char *name, char *buffer);

#endif /* MVX_LIBC_SHARED_LOCKS_H */
