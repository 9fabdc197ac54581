//===- Session.h - All the processes of one run -----------------*- C++ -*-===//
//
// The session hands each tracee's stops to its conductor. It never waits for a
// call that can block, so one group cannot stall another.
//
// A *helper* is a program without variants that the program executes. It runs
// *alone*: once, with nothing compared. It stays traced, because it inherits
// the seccomp filter and may execute a program with variants in turn.
//
// Session.cpp has the loop, Exec.cpp starts programs, and Incidents.cpp ends
// them early.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_SESSION_SESSION_H
#define MVX_MONITOR_SESSION_SESSION_H

#include "runtime/monitor/local/Conductor.h"
#include "runtime/monitor/report/Console.h"
#include "runtime/monitor/session/Options.h"
#include "runtime/monitor/trace/Waiter.h"

#include <list>
#include <ranges>
#include <set>
#include <unordered_map>

namespace mvx::monitor {

class Session final : public Surroundings {
public:
  /// Root is the process that the user started, on its way to exec.
  Session(const Tracee &Root, const Options &Settings, const FastPath &Agent,
          Descriptor Trace);

  /// Lets the root become variant 0 of Source. For ImageFd, see InPlace.h.
  void admitRoot(const Program &Source, int ImageFd);
  /// Lets all begin, once it has.
  void start(std::shared_ptr<const Program> Source,
             const std::vector<Tracee> &Followers);
  [[noreturn]] void serve();

  [[noreturn]] void stop(const std::function<Incident()> &Describe) override;

private:
  [[noreturn]] void stop(const Group &Thread, Blame Why) override;
  void holdAll() override;
  void trace(const std::string &Line) override;
  void noteUnsupported(const std::string &Call, int Error) override;
  void relay(const Variant &V, std::string_view Message) override;
  void noteResult(Group &Thread, int64_t Result) override;
  void noteCredentials() override;
  std::vector<pid_t> followersOf(pid_t Id) const override;
  std::vector<Variant *> leaders() override;
  Group &addGroup(const std::shared_ptr<Family> &Owner,
                  Variants Members) override;
  void retire(Group &Ended) override;
  void retire(Family &Ended) override;
  void onExec(const Tracee &Process, const Family::Heritage *Before) override;

  [[noreturn]] void serveUntilAlarm();
  std::optional<Clock::time_point> survey();
  void reviewConsole();
  void dispatch(Event Next);
  void onLoneStop(Tracee &Process, Stop Why);
  void claim(pid_t Pid, const Tracee &Parent);
  std::vector<Outlet> outlets();
  static void killFollowers(Group &Thread);

  // Incidents.cpp
  /// Leaves whatever was being done, after an alarm that the run survives.
  struct Survived {};
  Incident investigate(const std::function<Incident()> &Describe);
  Incident::Consequence consequenceOfAlarm() const;
  [[noreturn]] void stopAll(const Incident &Why);
  void endCurrentProcess();
  void dropAllFollowers();
  void settleNext();
  bool isOfProgram(pid_t Process) const;

  // Lone.cpp
  void onLoneCall(Tracee &Process);

  // Exec.cpp
  /// Refuses the program without variants that a process has executed, unless
  /// the options allow it.
  void admitHelper(pid_t Pid, const std::string &CalledAs, bool UsesExec) const;
  /// Raises an alarm if that program is not the run's own: see Provenance.h.
  void refuseForeignProgram(const Tracee &Process, const std::string &CalledAs);
  std::shared_ptr<const Program> programOf(const std::string &Executable) const;
  void leadRoot(const Program &Source, Stop::KindType Until);
  void executeLeader(Tracee &Process, const Program &Source);
  void beginProgram(Tracee &Leader, std::shared_ptr<const Program> Source,
                    std::vector<Tracee> Others,
                    std::optional<FileIdentity> ErrorFile,
                    bool HidesSeal = false);

  const Options &Settings;
  const pid_t RootPid;
  Console Output;
  std::list<Conductor> Conductors;
  std::unordered_map<pid_t, Conductor *> ByThread;
  /// The threads that run alone, or are between two programs.
  std::map<pid_t, Tracee> Lone;
  /// Stops of new threads that came before their parents' news of them.
  std::map<pid_t, int> Unclaimed;
  /// Threads that are about to end their process with a status of its own, and
  /// whose process must therefore not be killed.
  std::set<pid_t> Ending;
  /// The group whose stop is being handled.
  Group *Current = nullptr;
  /// If there is none, the process that is between two programs, or 0.
  pid_t Executing = 0;
  /// Leaders that have just lost their followers, and whether in their alarm.
  std::vector<std::pair<pid_t, bool>> Unsettled;
  bool IsServing = false, HaveCredentialsChanged = false;
  /// Why the session stops, while the evidence is gathered.
  std::optional<Incident> Unreported;

  auto groups() {
    return Conductors | std::views::transform(&Conductor::Thread);
  }
  auto groups() const {
    return Conductors | std::views::transform(&Conductor::Thread);
  }
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_SESSION_SESSION_H
