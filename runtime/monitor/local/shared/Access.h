//===- Access.h - Shared mappings in one thread's lockstep ------*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_SHARED_ACCESS_H
#define MVX_MONITOR_LOCAL_SHARED_ACCESS_H

#include "runtime/monitor/local/Group.h"
#include "runtime/monitor/local/shared/LockDelegation.h"
#include "runtime/monitor/local/shared/SharedMemory.h"

namespace mvx::monitor {

/// Each function does nothing in a process that has had no shared mapping.
class SharedAccess {
public:
  explicit SharedAccess(Group &Thread) : Thread(Thread) {}

  /// Returns nothing if V's fault is the program's, which Info may now call a
  /// SIGBUS. Otherwise V must wait at what is returned, or proceed if None.
  std::optional<Request::KindType> onFault(Variant &V, siginfo_t &Info);
  /// Opens the pages of the buffers of V's call. Returns true if V must proceed
  /// to make it again.
  bool openBuffers(Variant &V);
  /// Whether V's call needs a meeting because of what it aims at.
  bool concerns(Variant &V);

  enum ServiceKind {
    /// The leader must execute the call.
    NotShared,
    /// All only have to be resumed.
    Done,
    /// See Execution.
    Answer,
    Visit,
  };
  struct Service {
    ServiceKind Kind;
    int64_t Value = 0;
  };
  /// All agree on a call. Lands their stores, and performs it if it concerns
  /// shared memory.
  Service serve();
  /// Where the leader's call must aim instead, to reach the object itself.
  std::optional<uint64_t> aliasOfTarget() const;
  /// A System V segment tells how often it is attached, and by whom last.
  void hideAttachments(int64_t Result);
  /// All have the call's outputs. They land whole, even if some bytes are as
  /// they were when the call began, and all get other processes' stores.
  void landOutputs(int64_t Result);

  /// All members are stopped for these.
  void land();
  void refresh();
  /// Makes the thread's compiler barriers count, and calls for attention.
  void announce();
  void raiseAlarmIf(const std::optional<Dispute> &Found);

  /// Tells all threads' agents whether they must come to the monitor.
  void callForAttention();
  /// When members that poll without a call are due for look().
  std::optional<Clock::time_point> deadline() const;
  void look();
  /// The members are anywhere. If their copies are equal, those land.
  void exchangeIfEqual();

private:
  void compareTargets();
  bool isFinal(const Dispute &Found);
  Service serveMeeting();

  Group &Thread;
  Family &Owner = *Thread.Owner;
  Variants &Members = Thread.Members;
  Variant &Leader = Thread.Leader;
  const std::shared_ptr<SharedMemory> &Shared = Owner.Shared;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SHARED_ACCESS_H
