//===- Group.h - One process of the program, in all variants ----*- C++ -*-===//
//
// A group is a state machine that never blocks: it is told of each stop of its
// processes, and of the passing of its deadline. A call goes through four
// steps, which are the phases below:
//
//   classify   Is it the variant's own affair? Then it passes at once.
//   compare    When all have arrived, their records must be equal.
//   execute    The leader makes the call, while the followers wait.
//   replicate  The followers get its results, and the signal that it met.
//
// Group.cpp has the first two, Replicate.cpp the others, and Signals.cpp all
// that concerns signals.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_GROUP_H
#define MVX_MONITOR_GROUP_H

#include "runtime/monitor/Console.h"
#include "runtime/monitor/Cookies.h"
#include "runtime/monitor/Options.h"
#include "runtime/monitor/Variant.h"

namespace mvx::monitor {

using Variants = std::deque<Variant>;

class Group {
public:
  /// The members are traced, and on their way to exec.
  Group(Variants &Members, Console &Output, const Options &Settings)
      : Members(Members), Leader(Members.front()), Output(Output),
        Settings(Settings) {}

  void start();
  void onStatus(pid_t Pid, int Status);
  std::optional<Clock::time_point> deadline() const;
  void onDeadline();

  /// Ends all variants before they do anything more, prints Text and makes the
  /// leader exit with Status.
  [[noreturn]] void stop(int Status, const std::string &Text);

private:
  enum PhaseKind {
    /// Variants run, or wait for the others.
    Gathering,
    /// The leader is in the call.
    Executing,
    /// A signal interrupted it. The leader will enter a handler or restart.
    Interrupted,
    /// The call is done, and the leader is about to enter a handler.
    Completing,
  };

  // Group.cpp
  void onStop(Variant &V, Stop Why);
  void checkForDeaths();
  void onCall(Variant &V);
  bool passesAlone(Variant &V);
  bool takeMessage(Variant &V);
  void relayMessage(Variant &V);

  void restartProgram(Variant &V);
  void checkUnprotect(const Variant &V) const;
  void arrive(Variant &V, Variant::StateKind State);
  void meet();
  bool agree() const;
  bool reconcile();
  void adoptLeadersName(Variant &V);
  void proceed(Variant &V, int Signal = 0);
  bool anyHasArrived() const;
  bool anyIsReporting() const;
  bool hasWaitedAfterError();
  void onLongWait(Clock::time_point Now);
  void killFollowers();
  void haltLeader();
  [[noreturn]] void raiseAlarm();

  // Replicate.cpp
  void execute();
  void answerAll(int64_t Value);
  void changeArgument(unsigned Index, uint64_t Value);
  void enterCall();
  void restartCall();
  void onResult(int64_t Value);
  void noteEffects();
  void forgetClosedFiles();
  void rememberCookies();
  void replicateOutputs(Variant &V);
  void releaseFollowers(const siginfo_t *Signal);
  int64_t mapInFollower(Variant &V);

  // Signals.cpp
  void onSignal(Variant &V, int Signal);
  void onLeadersSignal(siginfo_t Info);
  void onFault(Variant &V, const siginfo_t &Info);
  void onSuspended();
  void onTrap(Variant &V);
  void readCounter();
  void defer(const siginfo_t &Info);
  void requeueDeferred();
  void expect(Variant &V, siginfo_t Info);
  bool canDeliverDeferred() const;
  void deliverDeferred();
  bool pause(Variant &V);
  void onSignalOverdue(Clock::time_point Now);

  Variants &Members;
  Variant &Leader;
  Console &Output;
  const Options &Settings;

  PhaseKind Phase = Gathering;
  /// When the leader's call began, the argument that the monitor changed for
  /// its duration, and its result.
  Clock::time_point CallStart;
  std::optional<unsigned> ChangedArgument;
  int64_t Result = 0;

  /// When the variants last set out together, and how long the first took.
  Clock::time_point Departure;
  Seconds Lead{};
  /// How long it has waited for the others, as of LastCheck.
  Seconds Waited{};
  Clock::time_point LastCheck;

  /// Signals that reached the leader between calls, and were taken from it.
  std::deque<siginfo_t> Deferred;
  Clock::time_point DeferredUntil;
  /// Those that it has been given back.
  std::deque<siginfo_t> Requeued;
  /// The leader may have a signal pending, or a trap that acts like one.
  bool MayHaveSignal = false, MayHaveTrap = false;
  /// Job control has stopped the leader.
  bool Suspended = false;

  Cookies EventData, SignalValues;
  unsigned QueuedSignals = 0;
  /// The last call may have given a C library the seed for a file name.
  bool MayInventName = false;
  bool HasSharedMapping = false;
  bool HasActed = false;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_GROUP_H
