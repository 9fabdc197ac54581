//===- Order.h - Followers act in the leader's order ----------------------===//
//
// This code runs inside variants, on either C library. It uses no function of
// theirs, allocates nothing, and may be entered from a signal handler. Without
// the monitor, every function here does the plain thing.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ORDER_ORDER_H
#define MVX_ORDER_ORDER_H

#include "runtime/abi/agent.h"
#include "runtime/abi/order.h"

#include <stdbool.h>

#pragma GCC visibility push(hidden)

#ifdef __x86_64__
enum { CallYield = 24, CallMadvise = 28, CallFutex = 202, CallFutex64 = 202 };
#elif defined __aarch64__
enum { CallYield = 124, CallMadvise = 233, CallFutex = 98, CallFutex64 = 98 };
#else
enum { CallYield = 158, CallMadvise = 219, CallFutex = 240, CallFutex64 = 422 };
#endif

enum {
  FutexWait = 0,
  FutexWake = 1,
  FutexWaitBitset = 9,
  FutexWakeBitset = 10,
  FutexPrivate = 128,
  FutexRealTime = 256,
};

/// The C library's side supplies this. An error is a small negative number.
long __mvx_syscall(long number, long a, long b, long c, long d, long e, long f);

/// Never null. Without the monitor it is all zero.
extern struct mvx_process *__mvx_process;

/// Looks for the monitor in the auxiliary vector. Returns whether it is there.
bool __mvx_order_start(const size_t *auxiliaryVector);

static inline const size_t *auxiliaryVectorAfter(char **environment) {
  while (*environment)
    ++environment;
  return (const size_t *)(environment + 1);
}

static inline bool isOrdering(void) { return __mvx_process->ordering; }

static inline bool leads(void) { return __mvx_process->variant == 0; }

static inline bool isInSharedMapping(const volatile void *address) {
  const struct mvx_process *process = __mvx_process;
  for (unsigned i = 0; i < process->shared_count; ++i)
    if ((uintptr_t)address >= process->shared[i].start &&
        (uintptr_t)address < process->shared[i].end)
      return true;
  return false;
}

/// Whether this thread's operations are being recorded or replayed just now.
bool __mvx_order_applies(void);

/// Opens the bracket round an atomic operation: see runtime/abi/order.h.
mvx_order_begin __mvx_order_begin;

/// Returns the value that the leader passed at this point.
uint32_t __mvx_order_agree(uint32_t value);

/// A lock that the C library takes too, so that its word cannot be ordered.
struct ForeignLock {
  /// For the leader. It may wait, but not for long: signals wait meanwhile.
  bool (*attempt)(void *lock);
  /// For a follower, whose turn has come.
  void (*take)(void *lock);
};

/// Takes \p lock, in the leader's order. A null one stands for all such locks.
/// \p held says that the leader has it already.
void __mvx_order_take(const struct ForeignLock *kind, void *lock, bool held);

/// Stops all other threads at their next ordered operation, and at the same one
/// in every variant. That is how a forked child gets the same memory in each.
/// Returns whether __mvx_order_resume() must follow.
bool __mvx_order_freeze(void);
void __mvx_order_resume(bool inChild);

/// Gives up the thread's turn before a wait that other variants may not have.
/// Its next ordered operation takes a new one.
void __mvx_order_forfeit(void);

/// For sched_yield. Ends the thread's turn if it has yielded often enough in
/// it. Returns false if the turn goes on, so that yielding would help nobody.
bool __mvx_order_yield(void);

/// Whether a system call is one of those that can be marked.
static inline bool isWaitOrWake(long number, int operation) {
  operation &= ~(FutexPrivate | FutexRealTime);
  // NOLINTNEXTLINE(misc-redundant-expression): x86-64 has one number for both.
  return (number == CallFutex || number == CallFutex64) &&
         (operation == FutexWait || operation == FutexWaitBitset ||
          operation == FutexWake || operation == FutexWakeBitset);
}

/// The fifth argument for a futex wait, which keeps the variants in step.
long __mvx_order_mark(void);

/// The same for a futex call of the program's own. It is in step only if the
/// program's operations on the word are ordered.
long __mvx_order_mark_for(const volatile void *word);

/// The start of a wait without a deadline, which spares short ones the monitor.
/// Returns false if the wait must go on in step.
bool __mvx_order_nap(const volatile void *word, int value, int futexPrivate);

/// Waits while \p word holds \p value. It may return early.
void __mvx_order_wait(const volatile void *word, int value, int futexPrivate);

void __mvx_order_wake(const volatile void *word, int count, int futexPrivate);

#pragma GCC visibility pop

#endif
