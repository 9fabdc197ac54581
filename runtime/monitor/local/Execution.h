//===- Execution.h - The leader's call, from start to end -------*- C++ -*-===//
//
// A traced thread is woken by signals that it ignores, and by the monitor. So
// one call of the program's may take the leader several, which must look like
// one.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_EXECUTION_H
#define MVX_MONITOR_LOCAL_EXECUTION_H

#include "runtime/monitor/local/CallTimeout.h"
#include "runtime/monitor/local/Group.h"
#include "runtime/monitor/local/InnerWrite.h"
#include "runtime/monitor/local/Remainder.h"
#include "runtime/monitor/local/SizedIoctl.h"
#include "runtime/monitor/local/fast/EventKeys.h"

namespace mvx::monitor {

/// All members have agreed on the call.
class Execution {
public:
  explicit Execution(Group &Thread) : Thread(Thread) {}

  /// The members disagree. Returns true if the call may be made all the same.
  bool admitDifference() { return Inward.admit(); }
  /// They have all come to another call.
  void forgetDifference() { Inward.forget(); }

  void begin();
  /// The leader is at the call again, since no handler has run.
  void restart();
  void onResult(int64_t Value);
  /// Returns false unless the leader's agent has begun the call.
  bool takeOverFromAgent();

  /// All get this result, and nobody goes on to execute the call.
  void answer(int64_t Value);
  /// The same, and a deferred signal follows.
  void visit(int64_t Value);

  /// The leader is about to enter a handler, so the followers do too.
  void completeWithSignal(const siginfo_t &Info);
  /// It has come to a call instead. Returns true if that was only the probe.
  bool completeWithoutSignal();

  std::optional<Clock::time_point> deadline() const {
    return Expiry.deadline();
  }
  void expire() { Expiry.expire(Leader.Process); }

private:
  void changeArgument(unsigned Index, uint64_t Value);
  void shortenTimeouts();
  void enter();
  void awaitRestart();
  bool continueTransfer(int64_t &Value);
  SignalSets settleSignals();
  void releaseFollowers(const siginfo_t *Signal, uint32_t Ticket = 0);

  Group &Thread;
  Variant &Leader = Thread.Leader;
  /// When the call began, the argument that the monitor changed for its
  /// duration, and its result.
  Clock::time_point Start;
  std::optional<unsigned> ChangedArgument;
  int64_t Result = 0;
  CallTimeout Expiry;
  Remainder Rest;
  InnerWrite Inward{Thread};
  EventKeys Events{Thread.Members};
  SizedIoctl Ioctl{Thread};
  /// While Completing: the leader will call the monitor if no signal comes.
  bool IsProbing = false;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_EXECUTION_H
