//===- Streams.c - Taking stdio's locks in the leader's order -------------===//
//
// A stream's own lock is recursive. It is taken here, in order, before glibc's
// function runs, which then finds that it has the lock already.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Streams.h"

// glibc exports these, but no longer declares them.
void _IO_list_lock(void);
void _IO_list_unlock(void);
FILE *_IO_iter_begin(void);
void _IO_link_in(FILE *stream);
void _IO_un_link(FILE *stream);

enum { NoWrites = 0x8, Linked = 0x80, Putting = 0x800, UserLocks = 0x8000 };

struct StreamLock {
  /// 1 if held, and 2 if the holder must wake someone.
  unsigned word;
  int depth;
  pthread_t owner;
};

/// Held round whatever takes all streams or changes the order of their list.
static unsigned listLock;

/// In the leader: a thread wants all streams, so the others give way.
static bool isAllWanted;

static struct StreamLock *lockOf(FILE *stream) { return stream->_lock; }

static bool isMine(FILE *stream) {
  return __atomic_load_n(&lockOf(stream)->owner, __ATOMIC_RELAXED) ==
         pthread_self();
}

static bool tryToLock(FILE *stream) { return !NEXT(ftrylockfile)(stream); }

static bool attemptStream(void *stream) {
  if (__atomic_load_n(&isAllWanted, __ATOMIC_RELAXED))
    doze(500000);
  if (tryToLock(stream))
    return true;
  unsigned *word = &lockOf(stream)->word;
  if (__sync_val_compare_and_swap(word, 1, 2))
    dozeOn(word, 2, 100000000);
  // Others may sleep too, and this thread may have used up their wake-up.
  bool isLocked = tryToLock(stream);
  __sync_val_compare_and_swap(word, 1, 2);
  return isLocked;
}

static void takeStream(void *stream) { NEXT(flockfile)(stream); }

static const struct ForeignLock oneStream = {attemptStream, takeStream};

static bool needsOrder(FILE *stream) {
  return isThreaded && __mvx_order_applies() && !isMine(stream);
}

bool lockStream(FILE *stream) {
  if (!stream || stream->_flags & UserLocks || !needsOrder(stream))
    return false;
  __mvx_order_take(&oneStream, stream, false);
  return true;
}

void unlockStream(void *stream) { NEXT(funlockfile)(stream); }

EXPORT void flockfile(FILE *stream) {
  if (needsOrder(stream))
    __mvx_order_take(&oneStream, stream, false);
  else
    takeStream(stream);
}

EXPORT int ftrylockfile(FILE *stream) {
  if (!needsOrder(stream))
    return NEXT(ftrylockfile)(stream);
  if (!__mvx_order_agree(__mvx_process->variant == 0 && tryToLock(stream)))
    return EBUSY;
  __mvx_order_take(&oneStream, stream, true);
  return 0;
}

//===----------------------------------------------------------------------===//
// All streams at once. A thread that holds one may want another, or the list,
// so this never waits while it holds any.
//===----------------------------------------------------------------------===//

/// How many more attempts wait for a stream that is being written, or -1.
static int attemptsLeft;

static bool isLockable(const FILE *stream) {
  return !(stream->_flags & UserLocks) && stream->_lock;
}

static bool isWorthWaitingFor(const FILE *stream) {
  bool isRead = stream->_flags & NoWrites ||
                (!(stream->_flags & Putting) && stream->_IO_read_base);
  return attemptsLeft < 0 || (attemptsLeft > 0 && !isRead);
}

static void unlockUpTo(const FILE *end) {
  for (FILE *next = _IO_iter_begin(); next != end; next = next->_chain)
    if (isLockable(next) && isMine(next))
      unlockStream(next);
  _IO_list_unlock();
}

static bool attemptAll(void *unused) {
  _IO_list_lock();
  for (FILE *next = _IO_iter_begin(); next; next = next->_chain)
    if (isLockable(next) && !tryToLock(next) && isWorthWaitingFor(next)) {
      unlockUpTo(next);
      attemptsLeft -= attemptsLeft > 0;
      doze(250000);
      return false;
    }
  return true;
}

static void takeAll(void *unused) {
  while (!attemptAll(0))
    ;
}

bool lockAllStreams(bool isPatient) {
  static const struct ForeignLock allStreams = {attemptAll, takeAll};
  enum { AboutASecond = 3000 };
  if (!isThreaded || !__mvx_order_applies() || !takeLock(&listLock))
    return false;
  attemptsLeft = isPatient ? -1 : AboutASecond;
  __atomic_store_n(&isAllWanted, true, __ATOMIC_RELAXED);
  __mvx_order_take(&allStreams, 0, false);
  __atomic_store_n(&isAllWanted, false, __ATOMIC_RELAXED);
  return true;
}

void unlockAllStreams(void *unused) {
  unlockUpTo(0);
  dropLock(&listLock);
}

/// glibc resets its own in a forked child.
void forgetStreamLocks(void) { listLock = 0; }

void placeStream(FILE *stream) {
  if (!stream || !(stream->_flags & Linked))
    return;
  bool isOutermost = takeLock(&listLock);
  _IO_un_link(stream);
  _IO_link_in(stream);
  if (isOutermost)
    dropLock(&listLock);
}

void withdrawStream(FILE *stream) {
  if (lockStream(stream)) {
    _IO_un_link(stream);
    unlockStream(stream);
  }
}
