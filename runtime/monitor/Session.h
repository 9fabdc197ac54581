//===- Session.h - All the processes of one run -----------------*- C++ -*-===//
//
// The session hands each tracee's stops to its group. It never waits for a call
// that can block, so one group cannot stall another.
//
// A program without variants that --allow-exec admits runs *alone*: once, with
// nothing compared. It stays traced, because it inherits the seccomp filter and
// may execute a program with variants in turn.
//
// Session.cpp has the loop and the end, and Exec.cpp starts programs.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_SESSION_H
#define MVX_MONITOR_SESSION_H

#include "runtime/monitor/Follower.h"
#include "runtime/monitor/Group.h"
#include "runtime/monitor/Incident.h"
#include "runtime/monitor/Waiter.h"

#include <list>
#include <set>
#include <unordered_map>

namespace mvx::monitor {

class Session {
public:
  /// Root is the process that the user started, on its way to exec.
  Session(const Tracee &Root, const Options &Settings, const FastPath &Agent,
          Descriptor Trace);

  /// Lets the root execute variant 0 of Source.
  void admitRoot(const Program &Source);
  /// Lets all begin, once it has.
  void start(std::shared_ptr<const Program> Source,
             const std::vector<Tracee> &Followers);
  [[noreturn]] void serve();

  /// Ends all processes before they do anything more, says why, and makes the
  /// program exit with the status for it.
  /// Describe may find itself short of descriptors, which is then no failure.
  [[noreturn]] void stop(const std::function<Incident()> &Describe);
  /// Keeps every thread from its next call, for as long as a report takes.
  void holdAll();
  /// Gives every thread its own choice of processors back: see Seating.h.
  void releaseProcessors();

  void print(std::string_view Text);
  void trace(const std::string &Line);
  /// A process may have closed its standard error.
  void reviewConsole();

  /// The other variants of the process that has this thread or process ID.
  std::vector<pid_t> followersOf(pid_t Id) const;

  Group &addGroup(const std::shared_ptr<Family> &Owner, Variants Members);
  void retire(Group &Ended);
  /// Kills the followers, and forgets the leader, which is ending.
  void retire(Family &Ended);

  /// Decides what becomes of a process that is at an Exec. Before is null if it
  /// ran alone.
  void onExec(const Tracee &Process, const Family::Heritage *Before);

  const Options &Settings;
  const FastPath &Agent;
  Spawner Followers;

private:
  void dispatch(Event Next);
  void onLoneStop(Tracee &Process, Stop Why);
  void claim(pid_t Pid);
  std::vector<Outlet> outlets();
  void exitWith(Tracee &Process, uint64_t Spare, int Status);

  // Lone.cpp
  void onLoneCall(Tracee &Process);

  // Exec.cpp
  bool isAllowed(pid_t Pid, const std::string &CalledAs) const;
  std::shared_ptr<const Program> programOf(const std::string &Executable) const;
  void leadRoot(const Program &Source, Stop::KindType Until);
  void executeLeader(Tracee &Process, const Program &Source);
  void beginProgram(Tracee &Leader, std::shared_ptr<const Program> Source,
                    std::vector<Tracee> Others,
                    std::optional<FileIdentity> ErrorFile);

  const pid_t RootPid;
  Console Output;
  std::list<Group> Groups;
  std::unordered_map<pid_t, Group *> ByThread;
  /// The threads that run alone, or are between two programs.
  std::map<pid_t, Tracee> Lone;
  /// Stops of new threads that came before their parents' news of them.
  std::map<pid_t, int> Unclaimed;
  /// Threads that are about to end their process with a status of its own, and
  /// whose process must therefore not be killed.
  std::set<pid_t> Ending;
  /// The group whose stop is being handled.
  Group *Current = nullptr;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_SESSION_H
