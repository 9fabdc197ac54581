//===- Conductor.h - Leading a group from meeting to meeting ----*- C++ -*-===//
//
// A conductor never blocks: it is told of each stop of the group's threads, and
// of the passing of its deadline. A call goes through four steps:
//
//   classify   Is it the variant's own affair? Then it passes.     Classify.h
//   compare    When all have arrived, a verdict is reached.        Meeting.h
//   execute    The leader makes the call, while followers wait.    Execution.h
//   replicate  They get its results, and the signal that it met. Replication.h
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_CONDUCTOR_H
#define MVX_MONITOR_LOCAL_CONDUCTOR_H

#include "runtime/monitor/local/Execution.h"
#include "runtime/monitor/local/SignalStops.h"

namespace mvx::monitor {

class Conductor {
public:
  Conductor(Surroundings &Run, std::shared_ptr<Family> Owner, Variants Threads)
      : Thread(Run, std::move(Owner), std::move(Threads)) {}

  void onStatus(pid_t Pid, int Status);
  std::optional<Clock::time_point> deadline();
  void onDeadline();
  /// The group has lost its followers: see Solo.h. If it HadAlarm, whatever was
  /// being done for its leader has been abandoned.
  void goOnAlone(bool HadAlarm);

  Group Thread;

private:
  void onStop(Variant &V, Stop Why);
  void onCall(Variant &V);
  void arrive(Variant &V, Request::KindType Kind);
  bool catchUp();
  void sendOn(Variant &V);
  void meetIfAllAreHere();
  bool isWayClear();
  void meet();
  void execute();
  void dispatch(bool IsRestart);
  void callRoll();

  std::optional<Clock::time_point> lockstepDeadline() const;
  void onLongWait(Clock::time_point Now);
  bool pause(Variant &V);
  void onSignalOverdue();

  Variant &Leader = Thread.Leader;
  Execution Leading{Thread};
  SignalStops Stops{Thread, Leading};
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_CONDUCTOR_H
