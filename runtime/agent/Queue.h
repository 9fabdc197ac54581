//===- Queue.h - Waiting for a turn -----------------------------*- C++ -*-===//
//
// No timer ends a turn. The thread that is next watches the holder's processor
// time instead, so a busy machine changes nothing. Turns.h has the idea.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_AGENT_QUEUE_H
#define MVX_AGENT_QUEUE_H

#include "runtime/agent/Machine.h"

namespace mvx::agent {

/// One thread's view of its process's turns.
class Queue {
public:
  static bool appliesTo(const mvx_thread &Thread) { return Thread.turn_served; }

  explicit Queue(const mvx_thread &Thread)
      : Thread(Thread), Process(*at<mvx_process>(Thread.process)),
        Own(*at<TurnState>(Thread.turn_served)),
        Self(*at<Seat>(Thread.turn_held)) {}

  void leave() { Self.leave(Own, Wake()); }
  void forfeit() { Self.forfeit(Own, Thread.operations, Wake()); }

  /// For the leader, at a brief call. Returns false if its turn should end.
  bool keep() {
    if (!Self.Held || peek(Own.Served) != Self.Held)
      return false;
    publish(Own.Stops, peek(Own.Stops) + 1);
    return true;
  }

  /// For the leader. Returns 0 if there are no turns any more.
  uint32_t draw() {
    leave();
    return peek(Own.AreOver) ? 0 : Own.draw();
  }

  void await(uint32_t Ticket) {
    leave();
    if (peek(Own.Served) == Ticket || keepWaiting(Ticket))
      Self.take(Own, Ticket, Thread.self);
  }

private:
  struct Wake {
    void operator()(const uint32_t &Bell) const { wake(Bell); }
  };

  // All times are in microseconds.
  /// How long a thread may compute in its turn. One that has done so twice in a
  /// row is a worker, and gets only enough to leave its critical section.
  static constexpr uint32_t Quantum = 500, WorkersQuantum = 50;
  /// How long a turn may last whatever its holder does; and how long in a
  /// follower, once the leader's holder has computed beyond its own.
  static constexpr uint32_t Patience = 1'000'000, FollowersPatience = 50'000;
  static constexpr uint32_t FirstPause = 100, LongestPause = 1600;

  /// What a waiter has seen of the turn that is being served.
  struct Watch {
    uint32_t Ticket = 0, Waited = 0, Pause = FirstPause;
    /// The holder's processor time when it had made this many steps.
    bool HasLooked = false;
    uint32_t Steps = 0, Time = 0;
  };

  static uint32_t processorTime(uint32_t Id) {
    constexpr uint32_t OfThread = 6;
    Time Used = {};
    agentOwnCall(CallClock, at<void>(~Id << 3 | OfThread), long(&Used), 0,
                 at<void>(MVX_CLOCK_OWN));
    return inMicroseconds(Used);
  }

  const mvx_thread &holder() const { return *at<mvx_thread>(Own.Holder); }
  uint32_t holdersOperations() const {
    return peek(reinterpret_cast<const uint32_t &>(holder().operations));
  }

  bool hasComputed(Watch &Seen) const {
    bool IsWorker = peek(Own.HolderForfeits) >= 2;
    if (!Seen.Waited && !IsWorker)
      return false;
    uint32_t Steps = holdersOperations() + peek(Own.Stops);
    uint32_t Now = processorTime(peek(Own.HolderId));
    if (Seen.HasLooked && Steps == Seen.Steps)
      return int32_t(Now - Seen.Time) >=
             int32_t(IsWorker ? WorkersQuantum : Quantum);
    Seen.HasLooked = true;
    Seen.Steps = Steps;
    Seen.Time = Now;
    return false;
  }

  bool hasCome(const Watch &Seen) const {
    return peek(Own.Taken) == Seen.Ticket;
  }

  bool isOverdueInLeader(Watch &Seen) {
    if (Seen.Waited)
      __sync_bool_compare_and_swap(&Own.Served, Seen.Ticket,
                                   Seen.Ticket | Wanted);
    return Seen.Waited >= Patience ||
           (hasCome(Seen) && !peek(Process.keeps_turns) &&
            !peek(holder().busy) && hasComputed(Seen));
  }

  /// Once the holder has come as far as the leader's had.
  bool isOverdueInFollower(Watch &Seen) const {
    if (!hasCome(Seen)) {
      Seen.Waited = 0;
      return false;
    }
    const Forfeit *Note = at<TurnState>(Self.Leaders)->findForfeit(Seen.Ticket);
    if (!Note || int32_t(holdersOperations() - Note->Operations) < 0)
      return false;
    // In the ordering code, it waits for the leader's next record.
    if (peek(holder().busy))
      return true;
    return Note->WasComputing
               ? hasComputed(Seen) || Seen.Waited >= FollowersPatience
               : Seen.Waited >= Patience;
  }

  bool isOverdue(Watch &Seen) {
    return Process.variant ? isOverdueInFollower(Seen)
                           : isOverdueInLeader(Seen);
  }

  /// Sleeps until Ticket is served, unless Served is over already. Returns
  /// whether the whole Pause has passed.
  bool sleep(uint32_t Ticket, uint32_t Served, uint32_t Pause) {
    constexpr long Wait = 0;
    uint32_t &Bell = Own.bellOf(Ticket);
    uint32_t Rung = __atomic_or_fetch(&Bell, 1, __ATOMIC_SEQ_CST);
    if ((peek(Own.Served) & ~Wanted) != Served || peek(Own.AreOver))
      return false;
    Time Limit = {0, long(Pause) * 1000};
    return agentOwnCall(CallFutex, &Bell, Wait, int(Rung),
                        Pause ? &Limit : nullptr) == TimedOut;
  }

  /// Returns false if the turn will never come.
  [[gnu::noinline]] bool keepWaiting(uint32_t Ticket) {
    constexpr unsigned Yields = 4;
    // So many keep looking whether they are next, which spares a wake-up.
    constexpr int32_t Watchers = 3;
    Watch Seen;
    for (unsigned Yielded = 0; !peek(Own.AreOver);) {
      uint32_t Served = peek(Own.Served) & ~Wanted;
      int32_t Ahead = int32_t(Ticket - Served) / int32_t(TicketStep);
      if (Ahead <= 0)
        return Ahead == 0;
      if (Served != Seen.Ticket)
        Seen = {Served};
      if (Ahead > Watchers) {
        sleep(Ticket - Watchers * TicketStep, Served, 0);
      } else if (Ahead == 1 && Yielded != Yields) {
        ++Yielded;
        agentOwnCall(CallYield, nullptr, 0, 0, nullptr);
      } else if (Ahead == 1 && isOverdue(Seen)) {
        Own.forfeit({Served, hasCome(Seen) ? holdersOperations() : 0, true},
                    Wake());
      } else if (sleep(Ticket, Served, Seen.Pause * Ahead)) {
        Seen.Waited += Seen.Pause;
        Seen.Pause *= Seen.Pause < LongestPause ? 2 : 1;
      }
    }
    return false;
  }

  const mvx_thread &Thread;
  const mvx_process &Process;
  TurnState &Own;
  Seat &Self;
};

} // namespace mvx::agent

#endif // MVX_AGENT_QUEUE_H
