//===- Group.h - One thread of the program, in all variants -----*- C++ -*-===//
//
// A group is a state machine that never blocks: it is told of each stop of its
// threads, and of the passing of its deadline. A call goes through four
// steps, which are the phases below:
//
//   classify   Is it the variant's own affair? Then it passes at once.
//   compare    When all have arrived, their records must be equal.
//   execute    The leader makes the call, while the followers wait.
//   replicate  The followers get its results, and the signal that it met.
//
// Group.cpp has the first two, Replicate.cpp the others, Signals.cpp all
// that concerns signals, and Processes.cpp the calls that make and end threads.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_GROUP_H
#define MVX_MONITOR_GROUP_H

#include "runtime/monitor/CallTimeout.h"
#include "runtime/monitor/FastPath.h"
#include "runtime/monitor/Lineup.h"
#include "runtime/monitor/Remainder.h"
#include "runtime/monitor/Seating.h"
#include "runtime/monitor/SignalPace.h"

namespace mvx::monitor {

class Session;
struct Dispute;
struct Piece;

class Group {
public:
  Group(Session &Run, std::shared_ptr<Family> Owner, Variants Threads)
      : Owner(std::move(Owner)), Members(std::move(Threads)),
        Leader(Members.front()), Run(Run) {}

  /// The leader has entered a new program, and the others are on their way.
  void start(bool IsFirstProgram);
  void onStatus(pid_t Pid, int Status);
  std::optional<Clock::time_point> deadline() const;
  void onDeadline();

  /// Whether the leader's thread is there, and will stay.
  bool isLive() const { return !IsRetired && Phase != Exiting; }
  /// Sends the thread's next call to the monitor.
  void hold();
  /// Gives each thread its own choice of processors back.
  void releaseProcessors();
  /// Kills the followers' processes, without waiting for them.
  void killFollowers();

  const std::shared_ptr<Family> Owner;
  Variants Members;
  Variant &Leader;
  std::shared_ptr<Slot> Memory;
  /// It has ended, and the session is about to destroy it.
  bool IsRetired = false;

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
    /// The threads are ending, and the process goes on.
    Exiting,
  };

  // Group.cpp
  void onStop(Variant &V, Stop Why);
  void checkForDeaths();
  void onFollowersDeath(const Variant &V);
  void onCall(Variant &V);
  bool passesAlone(Variant &V);
  bool takeMessage(Variant &V);
  void startReport(Variant &V);
  void relayMessage(Variant &V);
  void arrive(Variant &V, Variant::StateKind State);
  void meet();
  bool agree() const;
  bool isExtra(const Variant &V) const;
  bool reconcile();
  void adoptLeadersName(Variant &V);
  void proceed(Variant &V, int Signal = 0);
  bool anyHasArrived() const;
  bool anyIsReporting() const;
  bool hasFailed() const;
  bool hasWaitedAfterError();
  std::optional<Clock::time_point> lockstepDeadline() const;
  std::optional<Clock::time_point> processorsDeadline() const;
  void onLongWait(Clock::time_point Now);
  void haltLeader();
  void noteFailure();
  void updateAttention();
  void setOut();
  [[noreturn]] void raiseAlarm();

  // Start.cpp
  void stepToExec(Variant &V, Stop Why);
  void prepare(Variant &V);
  void setUp(Variant &V);
  void endLineup();
  void restartProgram(Variant &V);

  // Replicate.cpp
  void execute();
  void answerAll(int64_t Value);
  void changeArgument(unsigned Index, uint64_t Value);
  void enterCall();
  void restartCall();
  void awaitRestart();
  bool continueTransfer(int64_t &Value);
  void onResult(int64_t Value);
  void noteEffects();
  void forgetClosedFiles();
  void rememberQueuedValue();
  void rememberTimerValue();
  void replicateOutputs(Variant &V);
  void translateSignalFile(int64_t Size);
  void releaseFollowers(const siginfo_t *Signal);
  int64_t mapInFollower(Variant &V);

  void shareFolder(Variant &V);

  // EventData.cpp
  bool makeEventTables();
  void registerEvent();
  void confirmEvent();
  void translateEvents(Variant &V, int64_t Count);

  // Handover.cpp
  void setAway(Variant &V, bool IsAway);
  Clock::time_point agentsTime() const;
  bool isRingEmpty() const;
  const syscalls::Row *rowOf(const agent::Entry &Posted) const;
  [[noreturn]] void alarmOverPostedCall(const agent::Entry &Posted);
  bool catchUp(Variant &V);
  bool catchUp();
  bool agentGaveEntropy() const;
  bool resumeAgentsCall();
  uint32_t followersProgress() const;
  void reviewProcessors();
  void closeGate();
  bool recoverAgent(Variant &V);
  void tellIds(Variant &V);
  void tellStandAside(Variant &V);

  // PrivateInput.cpp
  agent::PrivateDescriptors &privateDescriptors() const;
  void forgetDescriptors();

  // Processes.cpp
  void makeChild();
  void adoptChildren(uint64_t Flags, const std::vector<pid_t> &Children);
  void startChild(std::shared_ptr<Slot> Borrowed);
  void leaveClone(Variant &V);
  void executeProgram();
  void exit();
  void endProcess();

  // Signals.cpp
  void onSignal(Variant &V, int Signal);
  void onLeadersSignal(siginfo_t Info);
  void onFault(Variant &V, siginfo_t Info);
  void enterHandler(Variant &V, const siginfo_t &Info);
  void onSuspended();
  void onTrap(Variant &V);
  void noteWakening();
  uint64_t unseenProgress() const;
  void readCounter();
  void leaveInstruction();
  void defer(const siginfo_t &Info);
  void requeueDeferred();
  void expect(Variant &V, siginfo_t Info);
  bool canDeliverDeferred() const;
  void deliverDeferred();
  void visit(int64_t Value);
  bool pause(Variant &V);
  bool areAtLikePoints() const;
  void onSignalOverdue();

  // SharedGroup.cpp. Those that return true have dealt with the stop.
  bool onSharedFault(Variant &V, siginfo_t &Info);
  bool openBuffers(Variant &V);
  bool executeShared();
  bool concernsShared(Variant &V);
  void compareTargets();
  void useAlias();
  void landStores();
  bool isQuiet() const;
  bool isFinal(const Dispute &Found);
  void raiseAlarmIf(const std::optional<Dispute> &Found);
  void refreshShared();
  void announceSharing();
  void hideAttachments();
  void updateSharedAttention();
  std::optional<Clock::time_point> sharedDeadline() const;
  void lookAtShared();

  // SharedAtomics.cpp
  void meetForAtomic(const Piece &Operand);
  bool isBracketed(const Variant &V) const;
  void noteFaultInBracket(Variant &V);
  bool onAtomicInstruction(Variant &V, bool IsAtPage);
  bool passFences();
  void executeAtomic();

  Session &Run;
  std::optional<Lineup> Starting;
  Seating Processors;

  PhaseKind Phase = Gathering;
  /// When the leader's call began, the argument that the monitor changed for
  /// its duration, and its result.
  Clock::time_point CallStart;
  std::optional<unsigned> ChangedArgument;
  int64_t Result = 0;
  /// What a needless wakening must not change about that call.
  CallTimeout Expiry;
  Remainder Rest;

  /// When the variants last set out together, and how long the first took.
  Clock::time_point Departure;
  Seconds Lead{};
  /// How long it has waited for the others, as of LastCheck.
  Seconds Waited{};
  Clock::time_point LastCheck;

  /// Signals that reached the leader between calls, and were taken from it.
  std::deque<siginfo_t> Deferred;
  Clock::time_point DeferredUntil;
  SignalPace Pace;
  /// Those that it has been given back.
  std::deque<siginfo_t> Requeued;
  /// The leader may have a signal pending, or a trap that acts like one.
  bool MayHaveSignal = false, MayHaveTrap = false;
  /// While Completing: it will call the monitor if no signal comes after all.
  bool IsProbing = false;
  /// Job control has stopped the leader.
  bool Suspended = false;

  /// The last call may have given a C library the seed for a file name.
  bool MayInventName = false;
  /// That was so when a signal came, and is again after its handler.
  bool WasInventingName = false;
  /// How far the leader was in the ring when the variants last met here.
  uint32_t ProgressAtMeeting = 0;
  /// followersProgress(), as of LastCheck.
  uint32_t ProgressAtCheck = 0;
  /// The key for the epoll_ctl that the leader is executing, or 0.
  uint64_t EventKey = 0;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_GROUP_H
