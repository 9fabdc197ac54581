//===- Turns.h - One thread at a time ---------------------------*- C++ -*-===//
//
// A thread runs while it has the turn, and queues again after each call or
// lock. The leader's thread draws a ticket there, and its followers get the
// same one. Each variant serves its own threads by their tickets, so all run
// the same stretches of code in the same order, and a race ends alike in each:
//
//     thread A   -[2: done = 1]- write() ........... -[10: ...]-
//     thread B   . poll() ...... -[6: if (done) ...]- read() ...
//
// A thread that keeps the next one waiting, because it computes, *forfeits* its
// turn, and runs on in parallel. The leader notes that, and only then may a
// follower do the same.
//
// Turns only schedule. The order of locks and atomic operations does not rest
// on them, so the monitor may end them at any time.
//
// The monitor shares this file. Queue.h has the waiting.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_AGENT_TURNS_H
#define MVX_AGENT_TURNS_H

#include <stdint.h>

namespace mvx::agent {

/// Tickets wrap round, and are never 0.
inline constexpr uint32_t FirstTicket = 2, TicketStep = 4;
/// Beside the ticket that is served: its holder is to queue again at its next
/// ordered operation.
inline constexpr uint32_t Wanted = 1;

/// A turn that has ended at a point which other variants may not have.
struct Forfeit {
  uint32_t Ticket;
  /// How many ordered operations its holder had made.
  uint32_t Operations;
  /// Otherwise the holder was about to sleep.
  uint32_t WasComputing;
};

/// Those of one process of one variant.
struct TurnState {
  alignas(64) uint32_t Served;
  uint32_t AreOver;
  /// This changes at the calls in which a holder keeps its turn.
  uint32_t Stops;
  /// The ticket whose holder has come, and has described itself below.
  uint32_t Taken;
  uint32_t HolderId, HolderForfeits;
  /// Its mvx_thread.
  alignas(8) uint64_t Holder;

  /// A thread sleeps on the bell of its ticket, which it first makes odd.
  alignas(64) uint32_t Bells[256];

  // Only the leader's.
  uint32_t Next;
  uint32_t ForfeitCount;
  Forfeit Forfeits[96];

  uint32_t draw() {
    return __atomic_fetch_add(&Next, TicketStep, __ATOMIC_SEQ_CST);
  }

  uint32_t &bellOf(uint32_t Ticket) {
    return Bells[Ticket / TicketStep % (sizeof(Bells) / sizeof(*Bells))];
  }

  template <typename Function> static void ring(uint32_t &Bell, Function Wake) {
    if (uint32_t Seen = __atomic_load_n(&Bell, __ATOMIC_SEQ_CST); Seen % 2) {
      __sync_bool_compare_and_swap(&Bell, Seen, Seen + 1);
      Wake(Bell);
    }
  }

  /// Serves the next ticket. Returns false if this one's turn is over already.
  template <typename Function> bool end(uint32_t Ticket, Function Wake) {
    uint32_t After = Ticket + TicketStep;
    if (!__sync_bool_compare_and_swap(&Served, Ticket, After) &&
        !__sync_bool_compare_and_swap(&Served, Ticket | Wanted, After))
      return false;
    ring(bellOf(After), Wake);
    return true;
  }

  template <typename Function> void forfeit(Forfeit How, Function Wake) {
    if (!end(How.Ticket, Wake))
      return;
    uint32_t Count = __atomic_fetch_add(&ForfeitCount, 1, __ATOMIC_RELAXED);
    Forfeit &Note = Forfeits[Count % (sizeof(Forfeits) / sizeof(*Forfeits))];
    Note.Operations = How.Operations;
    Note.WasComputing = How.WasComputing;
    __atomic_store_n(&Note.Ticket, How.Ticket, __ATOMIC_RELEASE);
  }

  /// Null unless the turn is among the latest that were forfeited.
  const Forfeit *findForfeit(uint32_t Ticket) const {
    for (const Forfeit &Note : Forfeits)
      if (__atomic_load_n(&Note.Ticket, __ATOMIC_ACQUIRE) == Ticket)
        return &Note;
    return nullptr;
  }
};

/// A thread's part in them.
struct Seat {
  /// The ticket of its latest turn, or 0 once it has left that.
  uint32_t Held;
  /// How many turns in a row it has forfeited.
  uint32_t Forfeits;

  // Written by the monitor.
  /// What the kernel calls the thread, which a follower cannot ask.
  uint32_t RealId;
  /// For Landmarks::TurnReturn: the ticket to wait for, and where to go on.
  uint32_t Given;
  alignas(8) uint64_t Resume;
  /// The address of the leader's TurnState.
  uint64_t Leaders;

  /// Ticket is being served. Thread is the address of the mvx_thread.
  void take(TurnState &Own, uint32_t Ticket, uint64_t Thread) {
    Held = Ticket;
    Own.Holder = Thread;
    Own.HolderId = RealId;
    Own.HolderForfeits = Forfeits;
    __atomic_store_n(&Own.Taken, Ticket, __ATOMIC_RELEASE);
  }

  template <typename Function> void leave(TurnState &Own, Function Wake) {
    if (Held)
      Forfeits = Own.end(Held, Wake) ? 0 : Forfeits + 1;
    Held = 0;
  }

  template <typename Function>
  void forfeit(TurnState &Own, uint32_t Operations, Function Wake) {
    if (Held)
      Own.forfeit({Held, Operations, false}, Wake);
    Held = 0;
  }
};

} // namespace mvx::agent

#endif // MVX_AGENT_TURNS_H
