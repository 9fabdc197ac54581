//===- Surroundings.h - What a group needs from the whole run ---*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_SURROUNDINGS_H
#define MVX_MONITOR_LOCAL_SURROUNDINGS_H

#include "runtime/monitor/local/Channels.h"
#include "runtime/monitor/local/Logs.h"
#include "runtime/monitor/local/isr/Provenance.h"
#include "runtime/monitor/lockstep/Meeting.h"

namespace mvx::monitor {

class Group;

class Surroundings {
public:
  Surroundings(const FastPath &Agent, bool IsTracing,
               std::optional<Seconds> Timeout, const RemoteSettings &Remote)
      : Agent(Agent), Deputies(Remote, Timeout), Followers(Agent, Deputies),
        IsTracing(IsTracing), Timeout(Timeout) {}
  virtual ~Surroundings() = default;

  /// Ends all processes before they do anything more, says why, and makes the
  /// program exit with the status for it. With some values of --on-alarm it
  /// ends fewer, and throws. Describe may find itself short of descriptors,
  /// which is then no failure.
  [[noreturn]] virtual void stop(const std::function<Incident()> &Describe) = 0;
  [[noreturn]] virtual void stop(const Group &Thread, Blame Why) = 0;
  /// Keeps every thread that an alarm would end from its next call, for as long
  /// as a report takes.
  virtual void holdAll() = 0;

  virtual void trace(const std::string &Line) = 0;
  /// Names a call that fails with Error since the monitor cannot follow it.
  virtual void noteUnsupported(const std::string &Call, int Error) = 0;
  /// Prints a sanitizer's warning, or a remark about V.
  virtual void relay(const Variant &V, std::string_view Message) = 0;
  /// The leader's call has returned, and may have moved its standard error.
  virtual void noteResult(Group &Thread, int64_t Result) = 0;

  /// All variants of a thread have changed their IDs or capabilities.
  virtual void noteCredentials() = 0;

  /// The other variants of the thread or process with this ID.
  virtual std::vector<pid_t> followersOf(pid_t Id) const = 0;
  /// That of each thread which is live.
  virtual std::vector<Variant *> leaders() = 0;
  virtual Group &addGroup(const std::shared_ptr<Family> &Owner,
                          Variants Members) = 0;
  virtual void retire(Group &Ended) = 0;
  /// Kills the followers, and forgets the leader, which is ending.
  virtual void retire(Family &Ended) = 0;
  /// Decides what becomes of a process that is at an Exec. Before is null if it
  /// ran alone.
  virtual void onExec(const Tracee &Process,
                      const Family::Heritage *Before) = 0;

  const FastPath &Agent;
  Hosts Deputies;
  Spawner Followers;
  Channels Inner{*this};
  Logs Uncompared;
  Provenance OwnCode{{}};
  /// How many calls that an agent could have made did not reach one.
  uint64_t MissedCalls = 0;
  /// Some thread has had a seccomp filter of the program's own.
  bool HasConfinement = false;
  /// See Options.
  bool MayStayDumpable = false;
  const bool IsTracing;
  const std::optional<Seconds> Timeout;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SURROUNDINGS_H
