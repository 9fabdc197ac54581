//===- Turns.h - The monitor's part in the threads' turns -------*- C++ -*-===//
//
// runtime/agent/Turns.h has the idea. A thread leaves its turn when it stops at
// a call. When that ends, the monitor draws a ticket, and sends each variant
// through its agent to wait for it.
//
// A library that builds locks of its own sleeps on futexes that nobody has
// marked. While turns last, it does so alike in all variants, so these *own
// waits* meet like other calls. If they ever differ, that is no alarm: the
// process goes on without turns, and each variant then waits by itself.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_TURNS_H
#define MVX_MONITOR_LOCAL_TURNS_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// For one thread. All of this does nothing in a process without turns.
class Turns {
public:
  explicit Turns(Group &Thread) : Thread(Thread), Owner(*Thread.Owner) {}

  /// The thread is about to make another.
  void begin();
  /// Gives V a seat. It is stopped, and new or back from vfork.
  void seat(Variant &V);
  /// A child from vfork is about to use the thread's agent.
  void unseat(Variant &V);

  /// V has stopped at a call for the others.
  void leave(Variant &V);
  /// What V does in its turn for the monitor does not count as computing.
  void noteStop(const Variant &V);
  /// The call has ended. Returns the ticket for queue(), or 0.
  uint32_t draw();
  /// V has its result, and will wait for Ticket before it goes on.
  void queue(Variant &V, uint32_t Ticket);

  /// V is about to sleep by itself. Returns true if it meets the others first.
  bool claimWait(Variant &V);
  /// All have arrived. If only some are at an own wait, this sends them on, and
  /// returns true.
  bool separate();
  /// Some have been waiting for the others.
  void review();
  /// Whether the leader is in an own wait that all must now wake from.
  bool isInAbandonedWait() const;

private:
  bool areTaken() const { return Owner.TurnAreas && !Owner.AreTurnsOver; }
  bool isPoint(const Variant &V) const;
  agent::TurnState &leaders() const;
  void step(const Variant &V, link::TurnStep Next) const;
  void sendOnWaiters();
  void skipAbsent();
  void end();

  Group &Thread;
  Family &Owner;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_TURNS_H
