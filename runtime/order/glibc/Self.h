//===- Self.h - Each thread's record --------------------------------------===//

#ifndef MVX_ORDER_GLIBC_SELF_H
#define MVX_ORDER_GLIBC_SELF_H

#include "runtime/order/glibc/Library.h"

#pragma GCC visibility push(hidden)

enum {
  Ended = 1,
  Cancelled = 2,
  CancelDisabled = 4,
  /// Counts the threads that are sending it a signal. It does not end
  /// meanwhile.
  OneSender = 8,
};

struct Thread {
  unsigned state;
  /// False in the threads that glibc makes for itself.
  bool isAdopted;
  bool isDetached, returnsInt, hasCreationLock;
  unsigned children;
  unsigned char destructorRounds;
  /// Set by the creator, once the following are.
  unsigned isReady;
  void *function, *argument;
};

extern __thread struct Thread self;

/// Its destructor runs when a thread ends.
extern pthread_key_t endKey;

/// Every thread's static storage is at the same distance from its descriptor.
static inline struct Thread *recordOf(pthread_t thread) {
  return (struct Thread *)(thread + ((uintptr_t)&self - pthread_self()));
}

#pragma GCC visibility pop

#endif
