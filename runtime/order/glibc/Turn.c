//===- Turn.c - One critical section at a time ----------------------------===//
//
// Programs sometimes write a word under one mutex and read it under another,
// when either value will do. That is a data race, and the variants would part.
// A program from mvx-cc can make the word atomic, but a stock one cannot be
// changed. So there, a thread that holds any mutex also holds the process's one
// turn, which puts all critical sections in order.
//
// The turn must never cause a deadlock. A thread gives it up while it waits in
// this library, and is robbed of it if it keeps it long, as when it blocks in a
// system call. The mutex that it held is then exempt.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Mutex.h"

/// The holder's ID.
static unsigned turn;
static const unsigned hasSleepers = 1U << 31;

static __thread unsigned sections;
static __thread bool hasTurn, wasRobbed;

/// glibc keeps a statistic for adaptive mutexes here, which is never negative.
enum { Exempt = -1 };

static bool usesTurn(const pthread_mutex_t *mutex) {
  return isThreaded && !__mvx_process->is_linked && __mvx_order_applies() &&
         !isSharedMutex(mutex) && mutex->__data.__spins != Exempt;
}

void takeTurn(void) {
  enum { NapsOfPatience = 100 };
  unsigned self = idOf(pthread_self()), naps = 0, seen;
  for (unsigned mark = 0; (seen = replace(&turn, 0, self | mark));
       mark = hasSleepers) {
    unsigned next = (naps < NapsOfPatience ? seen : self) | hasSleepers;
    if (replace(&turn, seen, next) != seen)
      continue;
    if (naps == NapsOfPatience)
      break;
    naps = __mvx_order_nap(&turn, (int)next, FutexPrivate) ? 0 : naps + 1;
  }
  hasTurn = true;
}

bool yieldTurn(void) {
  if (!hasTurn)
    return false;
  hasTurn = false;
  unsigned self = idOf(pthread_self()), seen = replace(&turn, self, 0);
  if (seen == (self | hasSleepers) && replace(&turn, seen, 0) == seen)
    __mvx_order_wake(&turn, 1, FutexPrivate);
  else if (seen != self)
    wasRobbed = true;
  return !wasRobbed;
}

void enterSection(const pthread_mutex_t *mutex) {
  if (usesTurn(mutex) && sections++ == 0)
    takeTurn();
}

void leaveSection(pthread_mutex_t *mutex) {
  if (!usesTurn(mutex) || !sections)
    return;
  if (--sections)
    return;
  yieldTurn();
  if (wasRobbed)
    mutex->__data.__spins = Exempt;
  wasRobbed = false;
}

void forgetTurn(void) {
  turn = 0;
  hasTurn = false;
}
