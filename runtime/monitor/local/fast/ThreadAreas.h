//===- ThreadAreas.h - The memory that a thread gets from the monitor -*- C++
//-*-===//
//
// In each variant it is one range, which a child process does not inherit:
//
//     mvx_thread | the agent's stack | leader's area [outbox] | follower 1's |
//     ...
//
// Each area is a memfd, sealed once its owner and the monitor have mapped it,
// so that no other mapping of it can ever be made writable. runtime/abi/agent.h
// has the contents.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_FAST_THREADAREAS_H
#define MVX_MONITOR_LOCAL_FAST_THREADAREAS_H

#include "runtime/agent/Protocol.h"
#include "runtime/monitor/local/Variant.h"
#include "runtime/monitor/remote/FarAreas.h"

#include <functional>

namespace mvx::monitor {

class ThreadAreas {
public:
  /// Injects calls into all members. The first areas of a program have a way to
  /// Prepare a follower for that, and if possible leave it to give().
  ThreadAreas(Variants &Members, bool HasOutbox,
              const std::function<void(Variant &)> &Prepare = {});
  ThreadAreas(const ThreadAreas &) = delete;
  ThreadAreas &operator=(const ThreadAreas &) = delete;
  ~ThreadAreas();

  /// Whether the leader has descriptors to spare for that.
  static bool canBeMade(pid_t Leader);

  /// Injects calls into a variant that does not have it yet.
  void give(Variant &V);
  /// For a follower that executes its program anew.
  void forget(const Variant &V) { Starts[V.Index] = {}; }
  /// Makes it as new, for another thread.
  void clear();
  /// Makes it that of V's thread, which is among injected calls.
  void bind(Variant &V) const;

  mvx_leader_area &leader() const {
    return *static_cast<mvx_leader_area *>(Areas.front());
  }
  mvx_follower_area &follower(unsigned Index) const {
    return *static_cast<mvx_follower_area *>(Areas[Index]);
  }

  /// Only a process's first thread has this.
  agent::Outbox &outbox() const {
    return *reinterpret_cast<agent::Outbox *>(&leader() + 1);
  }
  Remote outboxInLeader() const {
    return Starts[0] + offsetOfArea(0) + sizeof(mvx_leader_area);
  }

  agent::Party &party(unsigned Index) const {
    return Index ? agent::partyOf(follower(Index)) : agent::partyOf(leader());
  }
  /// Where variant Index has the party of variant Area.
  Remote partyIn(unsigned Index, unsigned Area) const;

  /// Where a variant has its mvx_thread, and room for a call's argument.
  Remote thread(unsigned Index) const { return Starts[Index]; }
  Remote spare(unsigned Index) const {
    return Starts[Index] + sizeof(mvx_thread);
  }

  /// Whether V, which is stopped, is in the ordering code or one of its
  /// brackets, and how many ordered operations it has made.
  bool isOrdering(const Variant &V) const {
    return V.Process.fetchNumber(thread(V.Index) + offsetof(mvx_thread, busy),
                                 sizeof(mvx_thread::busy));
  }
  uint64_t countOperations(const Variant &V) const {
    return V.Process.fetchNumber(thread(V.Index) +
                                     offsetof(mvx_thread, operations),
                                 sizeof(mvx_thread::operations));
  }

  /// Sets the progress of a variant that is stopped.
  void announce(unsigned Index, uint32_t Progress) const;
  /// Turns has the state of its process's.
  void step(unsigned Index, const ThreadAreas &Turns,
            link::TurnStep Next) const;

  /// Sets or clears MVX_ATTENTION_* bits.
  void setAttention(uint32_t Bits, bool On) const;

private:
  uint64_t sizeOfArea(unsigned Area) const;
  uint64_t offsetOfArea(unsigned Area) const;
  void reserve(Variant &V);
  void mapArea(Variant &V, unsigned Area, int64_t Fd) const;
  void lendArea(Variant &V, unsigned Area) const;
  void keepFromChildren(Variant &V) const;

  bool HasOutbox;
  std::vector<Remote> Starts;
  std::vector<Descriptor> Files;
  /// The monitor's own mappings.
  std::vector<void *> Areas;
  /// For each follower that a deputy holds.
  std::vector<std::unique_ptr<FarAreas>> Far;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_FAST_THREADAREAS_H
