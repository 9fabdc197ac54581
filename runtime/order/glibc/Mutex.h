//===- Mutex.h - What the kinds of mutex share ----------------------------===//
//
// Mutexes start as glibc's do, so its static initialisers work, and it can take
// over those that are delegated. The others use its fields as follows:
//
//                   __lock               __nusers
//     plain         the lock's word
//     robust        the lock's word      whether it is consistent
//     inheriting    the kernel's word
//     ceiling       the ceiling          the lock's word
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ORDER_GLIBC_MUTEX_H
#define MVX_ORDER_GLIBC_MUTEX_H

#include "runtime/order/glibc/Library.h"

#pragma GCC visibility push(hidden)

/// In a mutex's __kind.
enum {
  TypeBits = 3,
  Robust = 16,
  Inherits = 32,
  Protects = 64,
  Shared = 128,
  Destroyed = -1,
};

enum { CeilingShift = 19 };

static inline bool hasCeiling(const pthread_mutex_t *mutex) {
  return (mutex->__data.__kind & (Inherits | Protects)) == Protects;
}

/// Whether it is delegated if it lies in a shared mapping. The word of one that
/// inherits differs between variants, so it could not be stored there.
static inline bool mayBeDelegated(const pthread_mutex_t *mutex) {
  return mutex->__data.__kind & (Shared | Inherits);
}

static inline bool isSharedMutex(const pthread_mutex_t *mutex) {
  return mutex->__data.__kind & Shared;
}

static inline unsigned *wordOf(pthread_mutex_t *mutex) {
  return hasCeiling(mutex) ? &mutex->__data.__nusers
                           : (unsigned *)&mutex->__data.__lock;
}

static inline int privacyOfMutex(const pthread_mutex_t *mutex) {
  return isSharedMutex(mutex) ? 0 : FutexPrivate;
}

/// Other threads may be changing the field, but never to or from \p self.
static inline bool isOwner(const pthread_mutex_t *mutex, unsigned self) {
  return mutex->__data.__owner == (int)self;
}

// Word.c. These only take and free the lock's word.
int lockWord(pthread_mutex_t *mutex, const struct Deadline *deadline);
int lockInheriting(pthread_mutex_t *mutex, unsigned self,
                   const struct Deadline *deadline);
void releaseMutex(pthread_mutex_t *mutex);

// Ceiling.c
int lockUnderCeiling(pthread_mutex_t *mutex, const struct Deadline *deadline);
void releaseUnderCeiling(pthread_mutex_t *mutex);

// Robust.c. The caller has the lock's word.
/// Returns 0, EOWNERDEAD or ENOTRECOVERABLE.
int startHolding(pthread_mutex_t *mutex, unsigned self);
void stopHolding(pthread_mutex_t *mutex);

#pragma GCC visibility pop

#endif
