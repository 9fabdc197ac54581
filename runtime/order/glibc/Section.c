//===- Section.c - One critical section at a time -------------------------===//
//
// Programs sometimes write a word under one mutex and read it under another,
// when either value will do. That is a data race, and the variants would part.
// A program from mvx-cc can make the word atomic, but a stock one cannot be
// changed. So there, a thread that holds any mutex also holds the process's one
// baton, which puts all critical sections in order.
//
// The baton must never cause a deadlock. A thread gives it up while it waits in
// this library, and is robbed of it if it keeps it long, as when it blocks in a
// system call. The mutex that it held is then exempt.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Mutex.h"

/// The holder's ID.
static unsigned baton;
static const unsigned hasSleepers = 1U << 31;

static __thread unsigned sections;
static __thread bool hasBaton, wasRobbed;

/// glibc keeps a statistic for adaptive mutexes here, which is never negative.
enum { Exempt = -1 };

static bool usesBaton(const pthread_mutex_t *mutex) {
  return isThreaded && !__mvx_process->is_linked && __mvx_order_applies() &&
         !isSharedMutex(mutex) && mutex->__data.__spins != Exempt;
}

void takeBaton(void) {
  enum { NapsOfPatience = 100 };
  unsigned self = idOf(pthread_self()), naps = 0, seen;
  for (unsigned mark = 0; (seen = replace(&baton, 0, self | mark));
       mark = hasSleepers) {
    unsigned next = (naps < NapsOfPatience ? seen : self) | hasSleepers;
    if (replace(&baton, seen, next) != seen)
      continue;
    if (naps == NapsOfPatience)
      break;
    naps = __mvx_order_nap(&baton, (int)next, FutexPrivate) ? 0 : naps + 1;
  }
  hasBaton = true;
}

bool dropBaton(void) {
  if (!hasBaton)
    return false;
  hasBaton = false;
  unsigned self = idOf(pthread_self()), seen = replace(&baton, self, 0);
  if (seen == (self | hasSleepers) && replace(&baton, seen, 0) == seen)
    __mvx_order_wake(&baton, 1, FutexPrivate);
  else if (seen != self)
    wasRobbed = true;
  return !wasRobbed;
}

void enterSection(const pthread_mutex_t *mutex) {
  if (usesBaton(mutex) && sections++ == 0)
    takeBaton();
}

void leaveSection(pthread_mutex_t *mutex) {
  if (!usesBaton(mutex) || !sections)
    return;
  if (--sections)
    return;
  dropBaton();
  if (wasRobbed)
    mutex->__data.__spins = Exempt;
  wasRobbed = false;
}

void forgetBaton(void) {
  baton = 0;
  hasBaton = false;
}
