//===- Handover.h - Taking over from the agents -----------------*- C++ -*-===//
//
// A variant whose agent declines a call comes to the monitor, while the others
// may be anywhere in the ring (runtime/agent/Protocol.h). The monitor marks it
// as away, which makes those that wait for it decline too. If it is a follower
// and the leader has run ahead, the monitor plays its part in the ring.
//
// With --lockstep=isolated the agents make no calls, and the monitor reads
// nothing of the ring.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_FAST_HANDOVER_H
#define MVX_MONITOR_LOCAL_FAST_HANDOVER_H

#include "runtime/monitor/local/fast/FastPath.h"
#include "runtime/monitor/local/fast/ThreadAreas.h"

namespace mvx::monitor {

class PostedCall;

/// For one thread.
class Handover {
public:
  Handover(const FastPath &Agent, const Family &Owner, Variants &Members,
           const std::shared_ptr<ThreadAreas> &Areas)
      : Agent(Agent), Owner(Owner), Members(Members), Areas(Areas) {}

  void setAway(Variant &V, bool IsAway);

  enum Outcome {
    Waits,
    /// The leader is executing V's call.
    IsExecuting,
    /// V only has to wait for the Ticket, and be resumed.
    Answered,
    GoesAlone,
    /// Alarms. After the second, V has a BadOutput.
    Disagrees,
    CannotTake,
  };
  /// Plays the part of a follower that has arrived, for the calls that the
  /// leader has posted.
  Outcome catchUp(Variant &V, bool MayGoAlone, uint32_t &Ticket);
  /// Whether the leader has kept its turn through the call that V has come to.
  bool keepsTurn(const Variant &V) const;
  /// The leader is long past the call that V disagrees with. For the report, it
  /// gets that call back from the ring.
  void recallPosted(const Variant &V);

  /// What the leader's agent has done of the call on which all now agree.
  struct Unfinished {
    /// It is done, but a signal must follow.
    std::optional<int64_t> Result = {};
    bool WasInterrupted = false;
  };
  Unfinished takeOver();

  /// Whether the leader's call reads or writes, and has not passed its agent.
  bool hasMissedAgent();

  /// When the leader's agent last read the clock.
  Clock::time_point lastTime() const;
  /// Whether its last call can have seeded a file's name.
  bool gaveEntropy() const;
  /// In the ring, since this was last asked.
  bool haveFollowersAdvanced();
  /// Changes with each call or ordered operation that the monitor does not see.
  uint64_t unseenProgress() const;
  /// Whether a handler would find the same of those done in all, which are
  /// stopped.
  bool areAtLikePoints() const;

  /// The leader has stopped for a signal or a trap. Returns true if that may
  /// have cut a call of its agent's short, which the monitor then takes over.
  bool noteWakening();
  /// A signal has been deferred. If the leader is in the gate, it comes out.
  void closeGate();
  /// Returns true if V's fault is its agent's, which has met a bad pointer.
  bool recover(Variant &V);

  /// Tells V's agent what it can answer by itself.
  void tellIds(Variant &V);
  void tellStandAside(Variant &V);
  /// The agent does not learn what the leader's call, which the monitor
  /// executes, does to a descriptor: see agent/Descriptors.h.
  void forgetDescriptors();
  void forgetFiles() { leaders().Private.forgetFiles(); }

private:
  agent::Party &leaders() const { return agent::partyOf(Areas->leader()); }
  agent::Party &partyOf(const Variant &V) const;
  uint32_t progressOf(const Variant &V) const;
  agent::Entry entryOf(uint32_t Number) const;
  const syscalls::Row *rowOf(const agent::Entry &Posted) const;
  std::unique_ptr<PostedCall> unpack(const agent::Entry &Posted) const;
  /// Both return whether V is at that call. If it IsDone, V takes its outputs,
  /// or gets a BadOutput. The second is for a follower of another ABI.
  bool followAlike(Variant &V, agent::Entry Posted, bool IsDone) const;
  bool followByMeaning(Variant &V, const agent::Entry &Posted,
                       bool IsDone) const;

  const FastPath &Agent;
  const Family &Owner;
  Variants &Members;
  Variant &Leader = Members.front();
  const std::shared_ptr<ThreadAreas> &Areas;
  /// How far the leader was in the ring when all last met in the monitor.
  uint32_t ProgressAtMeeting = 0;
  /// The sum of how far the followers were when that was last asked.
  uint32_t FollowersProgress = 0;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_FAST_HANDOVER_H
