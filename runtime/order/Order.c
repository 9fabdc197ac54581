//===- Order.c - A wall of clocks -----------------------------------------===//
//
// Each variant has its own array of clocks. For an atomic operation the leader
// locks the clock that the address hashes to, and tells its followers which one
// that was and what it showed. A follower waits until its copy shows the same,
// operates, and ticks. Followers never hash, so their addresses may differ, and
// operations on different clocks stay parallel.
//
//     leader, thread A:  lock(m) -> (7, 0)    unlock(m) -> (7, 1)
//     leader, thread B:  lock(m) -> (7, 2)    ++n       -> (3, 0)
//
// The follower's B cannot take m before clock 7 shows 2, when its A is done.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/Ring.h"

enum { ClockBits = 9, ClockCount = 1 << ClockBits, PageSize = 4096 };

/// A record names a clock, or is one of these.
enum { RecordVisit = ClockCount, RecordAgreed, RecordTurn };

struct Clock {
  CACHE_LINE uint32_t time;
  /// In the leader.
  uint32_t isLocked;
  /// In a follower: a bit for each ticket, modulo 32, that a thread sleeps for.
  uint32_t sleepers;
};

static _Alignas(PageSize) struct Clock clocks[ClockCount];

/// In mvx_thread.order.
struct State {
  /// Null unless a bracket is open.
  struct Clock *clock;
  /// The open bracket's operand, if that is in a shared mapping.
  const volatile void *shared;
  unsigned sharedSize;
  /// How to commit it.
  unsigned ending;
  /// The bytes of the last volatile store.
  uintptr_t runStart, runEnd;
  unsigned relaxedLoads;
  /// The addresses of the program's own latest operations.
  unsigned nextRecent;
  uintptr_t recent[8];
  /// How often the thread has yielded in the turn with this ticket.
  uint32_t yields, yieldsTicket;
};

_Static_assert(sizeof(struct State) <= sizeof((struct mvx_thread *)0)->order &&
                   sizeof(struct Writer) <=
                       sizeof((struct mvx_leader_area *)0)->order &&
                   sizeof(struct Reader) <=
                       sizeof((struct mvx_follower_area *)0)->order,
               "the ordering code's state must fit in its room");

_Static_assert(offsetof(struct mvx_process, fast_call) ==
                       MVX_FAST_CALL_OFFSET &&
                   offsetof(struct mvx_thread, resume) == MVX_RESUME_OFFSET,
               "the C library's gate relies on these");

static struct mvx_process unmonitored;
struct mvx_process *__mvx_process = &unmonitored;

static struct State *stateOf(struct mvx_thread *self) {
  return (struct State *)self->order;
}

static void setBusy(struct mvx_thread *self, bool busy) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  __atomic_store_n(&self->busy, busy, __ATOMIC_RELAXED);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static long meet(long why, const volatile void *address, size_t size) {
  return __mvx_syscall(MVX_MEET_CALL, MVX_MEET_MARK + why, (long)address,
                       (long)size, 0, 0, 0);
}

//===----------------------------------------------------------------------===//
// Turns, which the agent keeps: see runtime/agent/Turns.h.
//===----------------------------------------------------------------------===//

static uint32_t askAgent(struct mvx_thread *self, long what, uint32_t ticket) {
  if (!self->turn_served)
    return 0;
  uint32_t wasBusy = self->busy;
  setBusy(self, true);
  uintptr_t result = MVX_TURN_CALL, entry = __mvx_process->turn_call;
#ifdef __x86_64__
  __asm__ volatile("lea 1f(%%rip), %%r11; jmp *%1; 1:"
                   : "+a"(result), "+c"(entry)
                   : "D"(what), "S"(ticket)
                   : "r11", "memory");
#elif defined __aarch64__
  register uintptr_t first __asm__("x0") = what, second __asm__("x1") = ticket;
  register uintptr_t number __asm__("x8") = result;
  __asm__ volatile("stp x16, x30, [sp, #-16]!; blr %3; ldp x16, x30, [sp], #16"
                   : "+r"(first)
                   : "r"(second), "r"(number), "r"(entry)
                   : "memory");
  result = first;
#else
#ifdef __PIC__
#define SET_RESUME "call 0f; 0: popl %%fs:%c4; addl $1f - 0b, %%fs:%c4"
#else
#define SET_RESUME "movl $1f, %%fs:%c4"
#endif
  __asm__ volatile(SET_RESUME "; jmp *%1; 1:"
                   : "+a"(result), "+d"(entry)
                   : "b"(what), "c"(ticket), "i"(MVX_RESUME_OFFSET)
                   : "memory");
#endif
  __atomic_store_n(&self->busy, wasBusy, __ATOMIC_RELAXED);
  return result;
}

/// For the leader: whether it lacks the turn, or others have waited long
/// enough. Now and then it is due anyway. Otherwise a thread that makes calls
/// in quick succession, each under one lock, would keep that lock for ever.
static bool isDue(const struct mvx_thread *self) {
  enum { Prime = 8191 };
  return self->turn_served && (peek((uint32_t *)(uintptr_t)self->turn_served) !=
                                   *(uint32_t *)(uintptr_t)self->turn_held ||
                               (uint32_t)self->operations % Prime == Prime - 1);
}

static void queueIfDue(struct mvx_thread *self) {
  if (!isDue(self))
    return;
  reserve(self);
  uint32_t ticket = askAgent(self, MVX_TURN_DRAW, 0);
  if (!ticket)
    return;
  append(self, (struct Record){RecordTurn, ticket});
  askAgent(self, MVX_TURN_AWAIT, ticket);
}

bool __mvx_order_yield(void) {
  // A point costs a stop in the monitor, which is a hundred native yields.
  enum { YieldsPerPoint = 32 };
  if (!__mvx_process->has_turns || !__mvx_order_applies())
    return true;
  struct mvx_thread *self = thisThread();
  if (!self->turn_served)
    return true;
  struct State *state = stateOf(self);
  uint32_t held = *(uint32_t *)(uintptr_t)self->turn_held;
  if (state->yieldsTicket != held)
    state->yields = 0;
  state->yieldsTicket = held;
  if (++state->yields % YieldsPerPoint)
    return false;
  // The wait never begins, since the word differs. But the variants meet at it,
  // and queue for a new turn.
  static const int zero;
  __mvx_syscall(CallFutex, (long)&zero, FutexWait | FutexPrivate, 1, 0,
                MVX_FUTEX_YIELD, 0);
  return true;
}

void __mvx_order_forfeit(void) {
  if (__mvx_process->has_turns)
    askAgent(thisThread(), MVX_TURN_FORFEIT, 0);
}

//===----------------------------------------------------------------------===//
// Clocks
//===----------------------------------------------------------------------===//

/// A forked child gets empty rings, so its clocks must start afresh too.
static uint32_t areClocksWiped;
static void wipeClocksOnFork(void) {
  enum { WipeOnFork = 18 };
  if (peek(&areClocksWiped))
    return;
  __mvx_syscall(CallMadvise, (long)clocks, sizeof clocks, WipeOnFork, 0, 0, 0);
  publish(&areClocksWiped, 1);
}

/// An operand is aligned and has at most 16 bytes, so overlapping ones agree.
static unsigned clockFor(const volatile void *address) {
  return (uint32_t)((uintptr_t)address / 16) * 2654435761U >> (32 - ClockBits);
}

/// A clock is held briefly, and nobody is woken. The pauses also let the holder
/// go on for a while, and long runs of one thread are cheap to replay.
static void lockClock(struct Clock *clock) {
  static const long interval[] = {0, 200000};
  unsigned steps = 0;
  while (__atomic_exchange_n(&clock->isLocked, 1, __ATOMIC_ACQUIRE))
    if (!linger(&steps)) {
      __mvx_order_forfeit();
      ownFutex(&clock->isLocked, FutexWait | FutexPrivate, 1, interval, 0);
    }
}

/// The sleep is on the bits. One that an earlier tick has just cleared, for
/// another ticket that shares it, must be set again.
static void awaitTicket(struct Clock *clock, uint32_t ticket) {
  uint32_t bit = 1U << ticket % 32;
  unsigned steps = 0;
  while (peek(&clock->time) != ticket)
    if (!linger(&steps)) {
      uint32_t bits = __sync_or_and_fetch(&clock->sleepers, bit);
      if (peek(&clock->time) != ticket)
        ownFutex(&clock->sleepers, FutexWaitBitset | FutexPrivate, bits, 0,
                 bit);
    }
}

static void unlockClock(struct Clock *clock) {
  ++clock->time;
  __atomic_store_n(&clock->isLocked, 0, __ATOMIC_RELEASE);
}

static void tick(struct Clock *clock) {
  if (leads()) {
    unlockClock(clock);
    return;
  }
  uint32_t time = clock->time + 1;
  uint32_t bit = 1U << time % 32;
  publish(&clock->time, time);
  if (peek(&clock->sleepers) & bit) {
    __atomic_fetch_and(&clock->sleepers, ~bit, __ATOMIC_SEQ_CST);
    ownFutex(&clock->sleepers, FutexWakeBitset | FutexPrivate, INT_MAX, 0, bit);
  }
}

//===----------------------------------------------------------------------===//
// Recording and replaying. All of this runs while the thread is busy.
//===----------------------------------------------------------------------===//

static void visit(struct mvx_thread *self) {
  setBusy(self, false);
  meet(MVX_MEET_VISIT, 0, 0);
  setBusy(self, true);
}

static void visitIfAsked(struct mvx_thread *self) {
  if (!(peek(&leaderArea(self)->attention) &
        (MVX_ATTENTION_SIGNAL | MVX_ATTENTION_SHARED)))
    return;
  reserve(self);
  append(self, (struct Record){RecordVisit, 0});
  visit(self);
}

static struct Record nextRecord(struct mvx_thread *self, bool wantsClock) {
  for (;;) {
    struct Record record = consume(self);
    if (wantsClock ? record.what < ClockCount : record.what == RecordAgreed)
      return record;
    // If this is no visit either, the variants have diverged. The leader will
    // make some other call, which raises the alarm.
    if (record.what == RecordTurn)
      askAgent(self, MVX_TURN_AWAIT, record.value);
    else
      visit(self);
  }
}

/// Returns the clock, once it shows this thread's time. A follower ignores \p
/// index.
static struct Clock *enter(struct mvx_thread *self, unsigned index) {
  wipeClocksOnFork();
  if (leads()) {
    reserve(self);
    lockClock(&clocks[index]);
    // Before the operation, so that if it faults, the followers get there too.
    append(self, (struct Record){index, clocks[index].time});
  } else {
    struct Record record = nextRecord(self, true);
    index = record.what;
    awaitTicket(&clocks[index], record.value);
  }
  return &clocks[index];
}

static void enterAll(struct mvx_thread *self) {
  for (unsigned i = 0; i < ClockCount; ++i)
    enter(self, i);
}

static void tickAll(void) {
  for (unsigned i = 0; i < ClockCount; ++i)
    tick(&clocks[i]);
}

static struct mvx_thread *startOperation(void) {
  struct mvx_thread *self = thisThread();
  setBusy(self, true);
  if (leads()) {
    visitIfAsked(self);
    queueIfDue(self);
  }
  return self;
}

static void finishOperation(struct mvx_thread *self) {
  ++self->operations;
  setBusy(self, false);
}

//===----------------------------------------------------------------------===//
// Operations
//===----------------------------------------------------------------------===//

static int endBracket(void) {
  struct mvx_thread *self = thisThread();
  struct State *state = stateOf(self);
  struct Clock *clock = state->clock;
  // A fault has ended the bracket, but its handler has returned after all. The
  // monitor has then treated the instruction like a prebuilt library's.
  if (!clock)
    return 0;
  state->clock = 0;
  bool again = state->shared &&
               meet(state->ending, state->shared, state->sharedSize) == 1;
  if (again)
    state->runStart = state->runEnd = 0;
  tick(clock);
  finishOperation(self);
  return again;
}

// The handler of a fault in a bracket may leave by longjmp. So the bracket ends
// as soon as the thread needs the order again.
bool __mvx_order_applies(void) {
  if (!isOrdering())
    return false;
  struct mvx_thread *self = thisThread();
  if (!(self->busy | self->alone))
    return true;
  if (self->alone || self->busy != MVX_BUSY_FAULTED || !stateOf(self)->clock)
    return false;
  endBracket();
  return true;
}

__attribute__((noinline)) static mvx_order_end *
beginSlowly(const volatile void *address, size_t size) {
  enum { LoadsPerRefresh = 256 };
  if (!__mvx_order_applies())
    return 0;
  struct State *state = stateOf(thisThread());
  // A loop of relaxed loads must see another process's store in the end.
  bool shared = isInSharedMapping(address);
  if (shared && !size) {
    shared = false;
    if (++state->relaxedLoads % LoadsPerRefresh == 0)
      meet(MVX_MEET_VISIT, 0, 0);
  }
  struct Clock *clock = enter(startOperation(), clockFor(address));
  state->clock = clock;
  state->shared = shared ? address : 0;
  state->sharedSize = size;
  state->ending = MVX_MEET_COMMIT;
  if (shared)
    meet(MVX_MEET_BEGIN, address, size);
  return endBracket;
}

/// endBracket() for a leader's operand that is not shared.
static int endQuickly(void) {
  struct mvx_thread *self = thisThread();
  struct Clock *clock = stateOf(self)->clock;
  if (clock) {
    stateOf(self)->clock = 0;
    unlockClock(clock);
    finishOperation(self);
  }
  return 0;
}

/// These two return the clock if enter() would have nothing to wait for.
static inline struct Clock *leadQuickly(struct mvx_thread *self,
                                        unsigned index) {
  struct Writer *writer = writerOf(self);
  if (peek(&leaderArea(self)->attention) || isDue(self) ||
      writer->head == writer->limit ||
      __atomic_exchange_n(&clocks[index].isLocked, 1, __ATOMIC_ACQUIRE))
    return 0;
  append(self, (struct Record){index, clocks[index].time});
  return &clocks[index];
}

static inline struct Clock *followQuickly(struct mvx_thread *self) {
  struct Reader *reader = readerOf(self, __mvx_process->variant);
  if (reader->tail == reader->knownHead ||
      (reader->tail + 1) % ProgressStep == 0)
    return 0;
  struct Record record = *recordAt(self, reader->tail);
  if (record.what >= ClockCount ||
      peek(&clocks[record.what].time) != record.value)
    return 0;
  ++reader->tail;
  return &clocks[record.what];
}

// Most operations are uncontended. Calls would take half of their time.
__attribute__((flatten)) mvx_order_end *
__mvx_order_begin(const volatile void *address, size_t size) {
  if (!isOrdering())
    return 0;
  struct mvx_thread *self = thisThread();
  if (self->busy | self->alone || !peek(&areClocksWiped) ||
      isInSharedMapping(address))
    return beginSlowly(address, size);
  setBusy(self, true);
  bool isLeader = leads();
  struct Clock *clock =
      isLeader ? leadQuickly(self, clockFor(address)) : followQuickly(self);
  if (!clock) {
    setBusy(self, false);
    return beginSlowly(address, size);
  }
  stateOf(self)->clock = clock;
  stateOf(self)->shared = 0;
  return isLeader ? endQuickly : endBracket;
}

/// Threads poll volatile flags, and count in volatile words.
static mvx_order_end *beginFlag(const volatile void *address) {
  return __mvx_process->has_turns && !isInSharedMapping(address)
             ? __mvx_order_begin(address, 0)
             : 0;
}

/// A volatile store to a shared mapping is made like an atomic one, so that all
/// earlier stores land before it. In a loop that fills an array, or keeps
/// storing to one word, that is needed only once.
static mvx_order_end *beginVolatile(const volatile void *address, size_t size,
                                    bool isInRun) {
  struct State *state = stateOf(thisThread());
  uintptr_t start = (uintptr_t)address;
  if (!isInSharedMapping(address)) {
    if (!isInRun)
      state->runStart = state->runEnd = 0;
    return beginFlag(address);
  }
  bool continues =
      isInRun && (start == state->runStart || start == state->runEnd);
  state->runStart = start;
  state->runEnd = start + size;
  mvx_order_end *end = continues ? 0 : __mvx_order_begin(address, size);
  if (end)
    state->ending = MVX_MEET_COMMIT_VOLATILE;
  return end;
}

static mvx_order_end *beginForProgram(const volatile void *address,
                                      size_t size) {
  if (size & MVX_ORDER_VOLATILE)
    return beginVolatile(address, size % MVX_ORDER_IN_RUN,
                         size & MVX_ORDER_IN_RUN);
  if (size & MVX_ORDER_FLAG)
    return beginFlag(address);
  if (size & MVX_ORDER_BARRIER) {
    if (leaderArea(thisThread())->orders_barriers)
      __mvx_order_agree(0);
    return 0;
  }
  struct State *state = stateOf(thisThread());
  enum { Count = sizeof state->recent / sizeof *state->recent };
  state->recent[state->nextRecent++ % Count] = (uintptr_t)address;
  return __mvx_order_begin(address, size);
}

bool __mvx_order_start(const size_t *auxiliaryVector) {
  for (const size_t *entry = auxiliaryVector; entry[0]; entry += 2) {
    struct mvx_process *process = (struct mvx_process *)entry[1];
    if (entry[0] == MVX_AT_PROCESS && process->version == MVX_AGENT_VERSION) {
      __mvx_process = process;
      process->order_begin = (uintptr_t)beginForProgram;
      process->knows_turns = 1;
      return true;
    }
  }
  return false;
}

uint32_t __mvx_order_agree(uint32_t value) {
  if (!__mvx_order_applies())
    return value;
  struct mvx_thread *self = startOperation();
  if (leads()) {
    reserve(self);
    append(self, (struct Record){RecordAgreed, value});
  } else {
    value = nextRecord(self, false).value;
  }
  finishOperation(self);
  return value;
}

// The leader locks and then takes a ticket; a follower waits for the ticket and
// then locks. So unlocking needs no record.
void __mvx_order_take(const struct ForeignLock *kind, void *lock, bool held) {
  struct mvx_thread *self = thisThread();
  setBusy(self, true);
  if (leads() && !held)
    do {
      visitIfAsked(self);
      queueIfDue(self);
    } while (!kind->attempt(lock));
  if (leads())
    queueIfDue(self);
  struct Clock *clock = 0;
  if (lock)
    clock = enter(self, clockFor(lock));
  else
    enterAll(self);
  if (!leads())
    kind->take(lock);
  if (lock)
    tick(clock);
  else
    tickAll();
  finishOperation(self);
}

bool __mvx_order_freeze(void) {
  if (!__mvx_order_applies())
    return false;
  enterAll(startOperation());
  return true;
}

void __mvx_order_resume(bool inChild) {
  if (!inChild)
    tickAll();
  finishOperation(thisThread());
}

//===----------------------------------------------------------------------===//
// Futexes. Only the leader sleeps on a word; the followers learn how that
// ended.
//===----------------------------------------------------------------------===//

long __mvx_order_mark(void) {
  return !isOrdering() || __mvx_order_applies() ? MVX_FUTEX_IN_STEP
                                                : MVX_FUTEX_OWN;
}

long __mvx_order_mark_for(const volatile void *word) {
  if (!__mvx_order_applies())
    return 0;
  const struct State *state = stateOf(thisThread());
  for (size_t i = 0; i < sizeof state->recent / sizeof *state->recent; ++i)
    if (state->recent[i] == (uintptr_t)word)
      return MVX_FUTEX_IN_STEP;
  return isInSharedMapping(word) ? MVX_FUTEX_IN_STEP : MVX_FUTEX_OF_LIBRARY;
}

bool __mvx_order_nap(const volatile void *word, int value, int futexPrivate) {
  // A signal cannot end a nap, so it is short.
  static const long length[] = {0, 2000000};
  enum { TimedOut = -110 };
  if (!__mvx_order_applies() || isInSharedMapping(word))
    return false;
  bool isOver = false;
  askAgent(thisThread(), MVX_TURN_LEAVE, 0);
  if (leads()) {
    setBusy(thisThread(), true);
    isOver =
        ownFutex(word, FutexWait | futexPrivate, value, length, 0) != TimedOut;
    setBusy(thisThread(), false);
  }
  return __mvx_order_agree(isOver);
}

void __mvx_order_wait(const volatile void *word, int value, int futexPrivate) {
  if (!__mvx_order_nap(word, value, futexPrivate))
    __mvx_syscall(CallFutex, (long)word, FutexWait | futexPrivate, value, 0,
                  __mvx_order_mark(), 0);
}

// Followers wake too, for the sake of threads that wait outside the order.
void __mvx_order_wake(const volatile void *word, int count, int futexPrivate) {
  long mark = isInSharedMapping(word) ? __mvx_order_mark() : 0;
  __mvx_syscall(CallFutex, (long)word, FutexWake | futexPrivate, count, 0, mark,
                0);
}
