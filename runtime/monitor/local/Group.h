//===- Group.h - One thread of the program, in all variants -----*- C++ -*-===//
//
// A group holds the members and the lockstep's state for them, and sets them
// going. It decides nothing: its Conductor does.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_GROUP_H
#define MVX_MONITOR_LOCAL_GROUP_H

#include "runtime/monitor/local/Surroundings.h"
#include "runtime/monitor/local/fast/Batches.h"
#include "runtime/monitor/local/fast/Handover.h"
#include "runtime/monitor/local/load/Lineup.h"
#include "runtime/monitor/lockstep/Patience.h"
#include "runtime/monitor/lockstep/SignalQueue.h"

namespace mvx::monitor {

class Group {
public:
  enum PhaseKind {
    /// Variants run, or wait for the others.
    Gathering,
    /// The leader is in the call.
    Executing,
    /// A signal interrupted it. The leader will enter a handler or restart.
    Interrupted,
    /// The call is done, and the leader is about to enter a handler.
    Completing,
    /// The threads are ending, and the process goes on.
    Exiting,
  };

  Group(Surroundings &Run, std::shared_ptr<Family> Owner, Variants Threads);
  Group(const Group &) = delete;
  Group &operator=(const Group &) = delete;

  /// Whether the leader's thread is there, and will stay.
  bool isLive() const { return !IsRetired && Phase != Exiting; }

  /// For the first thread of a process. See ThreadAreas for \p Prepare.
  void makeFirstAreas(const std::function<void(Variant &)> &Prepare = {});

  void noteArrival(Variant &V, Request::KindType Kind);
  void proceed(Variant &V, int Signal = 0);
  /// All proceed.
  void setOut();
  /// The same, or into a deferred signal if they can take it.
  void setOutOrDeliver();
  /// Lets the leader make its call, and stop when that returns.
  void releaseLeader();

  void defer(const siginfo_t &Info);
  void requeueDeferred();
  void traceResult(int64_t Result) const;
  void traceSignal(int Signal) const;

  /// Sends the thread's next call to the monitor.
  void hold();
  /// What follows is an alarm or the end of the process, and its other threads
  /// must not act in the meantime.
  void noteFailure();
  void haltLeader();
  [[noreturn]] void raiseAlarm();

  /// Gives each member its own choice of processors back.
  void endLineup();
  /// See Solo.h.
  void keepOnlyLeader();

  Surroundings &Run;
  const std::shared_ptr<Family> Owner;
  Variants Members;
  Variant &Leader;
  std::vector<Member *> Roll;
  Meeting Meetings;
  Patience Waiting;
  SignalQueue Signals;
  std::shared_ptr<ThreadAreas> Areas;
  Handover Agents;
  std::optional<Lineup> Starting;
  std::optional<Delay> Delayed;

  PhaseKind Phase = Gathering;
  /// The leader may have a signal pending, or a trap that acts like one.
  bool MayHaveSignal = false, MayHaveTrap = false;
  /// Job control has stopped the leader.
  bool IsSuspended = false;
  /// Members may have been killed while they worked for the monitor.
  bool NeedsRollCall = false;
  /// It has ended, and the session is about to destroy it.
  bool IsRetired = false;

private:
  void showDeferred();
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_GROUP_H
