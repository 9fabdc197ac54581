//===- Areas.h - What both ends know of a thread's areas --------*- C++ -*-===//
//
// A follower on another host has its own area there, and a copy of the
// leader's. The monitor has the leader's, and a copy of a few of the follower's
// words. runtime/abi/agent.h and runtime/agent/Protocol.h have the contents.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LINK_AREAS_H
#define MVX_MONITOR_LINK_AREAS_H

#include "runtime/abi/addresses.h"
#include "runtime/agent/Protocol.h"

#include <array>

namespace mvx::monitor::link {

/// Words that say how far their owner is, and on which the other side may
/// sleep. Both kinds of area have them: in the ring of ordered operations, in
/// that of the heap, and in that of calls.
struct Positions {
  uint32_t Order = 0, Heap = 0, Calls = 0;

  template <typename Area> static std::array<uint32_t *, 3> in(Area &Whole) {
    return {reinterpret_cast<uint32_t *>(&Whole.order[0]),
            reinterpret_cast<uint32_t *>(&Whole.order[MVX_HEAP_SIDE]),
            &agent::partyOf(Whole).Progress};
  }
  /// Whatever the owner wrote before it came this far can be read afterwards.
  static Positions read(const std::array<uint32_t *, 3> &Words);
  /// Also wakes those that sleep on a word that changes.
  void write(const std::array<uint32_t *, 3> &Words) const;

  bool operator==(const Positions &) const = default;
};

/// All that the monitor and the leader read of a follower's area.
struct Standing {
  Positions Reached;
  uint32_t DataDiffers = 0;
  /// Its struct mvx_heap_notice.
  std::array<uint64_t, 2> Notice = {};

  static Standing of(mvx_follower_area &Area);
  void write(mvx_follower_area &Area) const;

  bool operator==(const Standing &) const = default;
};

/// Gives a member that is stopped its word of progress.
void announce(agent::Party &Own, uint32_t Progress);

/// The monitor's steps in a variant's turns, which must be made where that
/// variant's memory is. monitor/local/Turns.h says when they are due.
struct TurnStep {
  enum KindType : uint32_t {
    /// The first thread takes the turn. Address is that of its mvx_thread.
    Begin,
    /// Number is the thread's ID, and Address that of the leader's TurnState.
    Sit,
    Leave,
    NoteStop,
    /// It is to wait for the ticket Number, and then go on at Address.
    Queue,
    /// After Number ordered operations.
    Forfeit,
    /// Ends the turn that is being served, unless that has the ticket Number.
    Skip,
    EndAll,
  };

  KindType Kind;
  uint32_t Number = 0;
  uint64_t Address = 0;

  void make(agent::TurnState &State, agent::Seat &Place) const;
};

} // namespace mvx::monitor::link

#endif // MVX_MONITOR_LINK_AREAS_H
