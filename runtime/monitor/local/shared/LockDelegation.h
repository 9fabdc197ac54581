//===- LockDelegation.h - The leader locks for all variants -----*- C++ -*-===//
//
// Other processes use a process-shared lock by their C library's protocol, and
// the kernel takes part in that for robust and priority-inheriting mutexes. So
// the leader runs the C library's own function on the object itself, through
// its alias, and the followers get the result:
//
//     leader     DELEGATE   futex(alias, WAIT)   AWAIT
//     follower   DELEGATE   AWAIT                AWAIT
//
// Each column is a meeting, where stores land and signals are delivered as at
// any call. runtime/abi/locks.h has the variants' side.
//
// An alias is read-only. The pages of an object are writable during an
// operation on it, and while a thread holds it if it is a robust mutex.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SHARED_LOCKDELEGATION_H
#define MVX_MONITOR_LOCAL_SHARED_LOCKDELEGATION_H

#include "runtime/abi/locks.h"
#include "runtime/monitor/local/Variant.h"
#include "runtime/monitor/lockstep/Incident.h"

#include <map>
#include <set>

namespace mvx::monitor {

struct Piece;

/// The delegated operations of one process. Members are those of one thread.
class LockDelegation {
public:
  /// Whether the call is one for perform().
  static bool isRequest(const syscalls::Call &Made);
  /// An alarm, if Members ask for different operations or objects.
  static std::optional<Incident> compareRequests(const Variants &Members,
                                                 SharedMemory &Memory);
  /// Starts or ends an operation, and returns the call's result.
  int64_t perform(Variants &Members, SharedMemory &Memory);

  /// Whether V's call is the leader's futex call on an object of an operation.
  /// If so, it becomes one that the followers wait for.
  bool claimCall(Variant &V) const;
  /// Whether the leader is at such a call, and the followers wait for it.
  bool isAwaited(const Variants &Members) const;
  /// Deals with a stop of the leader's within an operation that needs no answer
  /// for the followers. Returns true if the leader can go on.
  bool serveLeader(Variants &Members) const;

  /// Those of a forked child, whose members have not run yet. It injects calls,
  /// which the caller must finish.
  std::shared_ptr<LockDelegation> forChild(pid_t Forker, Variant &Leader,
                                           SharedMemory &Memory) const;

private:
  struct Operation {
    pid_t Thread;
    /// Where each variant has its request.
    std::vector<uint64_t> Addresses;
    /// The leader's. An object that is not delegated has no size.
    mvx_lock_request Request;

    bool covers(Range Aliases) const;
  };

  struct Hold {
    pid_t Owner;
    Range Alias;
  };

  int64_t start(Variants &Members, SharedMemory &Memory);
  void finish(Variants &Members);
  void noteOwner(const Variant &Leader, Range Alias);
  void protectIdlePages(Variant &Leader, SharedMemory &Memory);
  const Operation *findAwaited(const Variants &Members) const;

  /// Oldest first. A signal handler can start one within another.
  std::vector<Operation> Operations;
  /// The robust mutexes that the process's threads hold, by their aliases.
  std::map<uint64_t, Hold> Holds;
  std::set<uint64_t> WritablePages;
};

/// Refuses an atomic instruction that would leave Word in Operand, if it takes
/// a glibc mutex that the kernel looks after, without having delegated it.
void refuseUndelegatedMutex(const Variant &Leader, const Piece &Operand,
                            const void *Word);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SHARED_LOCKDELEGATION_H
