//===- Library.h - Ordered locks for programs on glibc --------------------===//
//
// The monitor has the dynamic loader preload this library. It comes after the
// program and its sanitizer, and before glibc, whose locking functions it
// replaces with ones made of ordered atomic operations.
//
// One rule keeps the variants together: whatever decides the course of a
// function is read by an ordered operation, or is guarded by an ordered lock.
//
// Each file uses only those that CMakeLists.txt lists before it.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ORDER_GLIBC_LIBRARY_H
#define MVX_ORDER_GLIBC_LIBRARY_H

#include "runtime/order/Order.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>

#define EXPORT __attribute__((visibility("default")))

/// Exports \p name, which glibc has besides \p function.
#define ALIAS(name, function)                                                  \
  EXPORT void alias_##name(void) __asm__(#name)                                \
      __attribute__((alias(#function)))

#pragma GCC visibility push(hidden)

//===----------------------------------------------------------------------===//
// Ordered atomic operations. Each returns the word's old value.
//===----------------------------------------------------------------------===//

#define ORDERED(word, operation)                                               \
  ({                                                                           \
    mvx_order_end *end;                                                        \
    __typeof__(operation) old;                                                 \
    do {                                                                       \
      end = isOrdering() ? __mvx_order_begin(word, sizeof *(word)) : 0;        \
      old = (operation);                                                       \
    } while (end && end());                                                    \
    old;                                                                       \
  })

static inline unsigned load(unsigned *word) {
  return ORDERED(word, __atomic_load_n(word, __ATOMIC_SEQ_CST));
}
static inline unsigned exchange(unsigned *word, unsigned value) {
  return ORDERED(word, __atomic_exchange_n(word, value, __ATOMIC_SEQ_CST));
}
static inline unsigned replace(unsigned *word, unsigned from, unsigned to) {
  return ORDERED(word, __sync_val_compare_and_swap(word, from, to));
}
static inline unsigned add(unsigned *word, unsigned value) {
  return ORDERED(word, __sync_fetch_and_add(word, value));
}
static inline unsigned setBits(unsigned *word, unsigned bits) {
  return ORDERED(word, __sync_fetch_and_or(word, bits));
}
static inline unsigned clearBits(unsigned *word, unsigned bits) {
  return ORDERED(word, __sync_fetch_and_and(word, ~bits));
}

//===----------------------------------------------------------------------===//
// Next.c
//===----------------------------------------------------------------------===//

/// What \p name would mean without this library, or null. \p inLibc, if given,
/// is set if that is glibc's function or a sanitizer's interceptor for it.
void *findNext(const char *name, bool *inLibc);

/// Whether the program or any library that is loaded exports \p name.
bool isDefined(const char *name);

/// Whether any of them refers to \p name without defining it.
bool isImported(const char *name);

/// Compares two strings, without a call that a sanitizer would intercept.
bool isSame(const char *left, const char *right);

#define NEXT(name)                                                             \
  ({                                                                           \
    static void *found;                                                        \
    if (!found)                                                                \
      found = findNext(#name, 0);                                              \
    (__typeof__(&(name)))found;                                                \
  })

//===----------------------------------------------------------------------===//
// Wait.c
//===----------------------------------------------------------------------===//

/// Where a function takes one of these, null means for ever.
struct Deadline {
  clockid_t clock;
  int64_t seconds;
  long nanoseconds;
};

/// Tells a function not to wait, and to return EBUSY instead.
extern const struct Deadline atOnce;

bool isValid(const struct Deadline *deadline);

/// Waits while \p word holds \p value. Returns ETIMEDOUT, EINTR, EBUSY, EINVAL
/// for a bad deadline, or 0, which promises nothing.
int await(unsigned *word, unsigned value, int futexPrivate,
          const struct Deadline *deadline);

/// The same as a cancellation point, where \p undo runs if that acts.
int awaitOrCancel(unsigned *word, unsigned value, int futexPrivate,
                  const struct Deadline *deadline, void (*undo)(void *),
                  void *argument);

/// Sleeps, in this variant alone, for less than a second.
void doze(long nanoseconds);
/// The same, but only while \p word holds \p value.
void dozeOn(const unsigned *word, unsigned value, long nanoseconds);

/// A count of the threads that still use an object, so that it can be destroyed
/// as soon as they have been woken.
enum { IsBeingDestroyed = 1, OneUser = 2 };
void stopUsing(unsigned *users, int futexPrivate);
void awaitLastUser(unsigned *users, int futexPrivate);

/// The library's own locks. Returns false if the thread has it already.
bool takeLock(unsigned *lock);
void dropLock(void *lock);

enum { MaxArguments = 8 };

/// Calls \p function. If an exception or a cancellation leaves it, runs \p
/// undo.
uint64_t callGuarded(void *function, const long arguments[MaxArguments],
                     void (*undo)(void *), void *argument);

//===----------------------------------------------------------------------===//
// Section.c
//===----------------------------------------------------------------------===//

/// Called while the mutex is held.
void enterSection(const pthread_mutex_t *mutex);
void leaveSection(pthread_mutex_t *mutex);

/// Returns whether takeBaton() must follow the wait.
bool dropBaton(void);
void takeBaton(void);
void forgetBaton(void);

//===----------------------------------------------------------------------===//
// The primitives. Each returns 0 or an error number.
//===----------------------------------------------------------------------===//

int lockMutex(pthread_mutex_t *mutex, const struct Deadline *deadline);
int unlockMutex(pthread_mutex_t *mutex);
int lockForReading(pthread_rwlock_t *lock, const struct Deadline *deadline);
int lockForWriting(pthread_rwlock_t *lock, const struct Deadline *deadline);
void findConditionAttributes(void);
clockid_t clockOf(const pthread_cond_t *condition);
int awaitCondition(pthread_cond_t *condition, pthread_mutex_t *mutex,
                   const struct Deadline *deadline);
int takeSemaphore(sem_t *semaphore, const struct Deadline *deadline);
int joinThread(pthread_t thread, void **result,
               const struct Deadline *deadline);
int createThread(pthread_t *result, const pthread_attr_t *attributes,
                 void *function, void *argument, bool returnsInt);
/// The same, once the process is threaded.
int startThread(pthread_t *result, const pthread_attr_t *attributes,
                void *function, void *argument, bool returnsInt);

//===----------------------------------------------------------------------===//
// The process
//===----------------------------------------------------------------------===//

/// Set for good just before the second thread is made.
extern bool isThreaded;

/// Set by a cancellation. The monitor then ends the thread's delegated wait.
extern __thread uint32_t isWaitCancelled;

/// How many forks lie between the first process and this one.
extern unsigned forkGeneration;

/// Held while threads are created or sent a change of credentials.
extern unsigned threadsLock;
mvx_order_creation bracketCreation;
unsigned idOf(pthread_t thread);
void adoptFirstThread(void);
void forgetOtherThreads(void);
/// Makes sure that abandonRobustMutexes() runs when this thread ends.
void watchThreadsEnd(void);
void abandonRobustMutexes(void);

/// Tells the agent if a library is loaded that needs threads to keep their
/// turns.
void noteLibraries(void);

/// Points the wrapped functions past their wrappers, or at them.
void bypassWrappers(void);
void engageWrappers(void);
void resetWrappersLocks(void);

#pragma GCC visibility pop

#endif
