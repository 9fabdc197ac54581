//===- Self.c - What is known of this process and its threads -------------===//

#include "runtime/order/glibc/Self.h"

bool isThreaded;
unsigned forkGeneration;
unsigned threadsLock;
pthread_key_t endKey;
__thread struct Thread self;

/// A thread's clock is named after its ID.
unsigned idOf(pthread_t thread) {
  clockid_t clock = 0;
  NEXT(pthread_getcpuclockid)(thread, &clock);
  return (unsigned)~clock >> 3;
}

void watchThreadsEnd(void) {
  if (isThreaded && !self.isAdopted)
    pthread_setspecific(endKey, &self);
}
