//===- Follower.h - Making processes into variants --------------*- C++ -*-===//
//
// A follower is the monitor's child, and takes nothing from the leader but what
// a program keeps across exec and can tell without a compared call. Its three
// standard descriptors are a socket, over which the monitor lends it files.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LOAD_FOLLOWER_H
#define MVX_MONITOR_LOCAL_LOAD_FOLLOWER_H

#include "runtime/monitor/local/load/Program.h"
#include "runtime/monitor/remote/Hosts.h"
#include "runtime/monitor/trace/Tracee.h"

#include <functional>
#include <linux/filter.h>

namespace mvx::monitor {

class FastPath;

struct Inheritance {
  /// Whose limits, credentials and folders apply.
  pid_t Leader = 0;
  std::vector<std::string> Arguments, Environment;
  uint64_t BlockedSignals = 0, IgnoredSignals = 0;

  /// That of a process which is at the start of a program.
  static Inheritance of(pid_t Leader);
};

class Spawner {
public:
  Spawner(const FastPath &Agent, Hosts &Deputies);

  /// Variants 1 and up, traced and on their way to exec. Meanwhile is called
  /// before they start to compete for processors.
  std::vector<Tracee> spawn(const Program &Source, const Inheritance &Given,
                            const std::function<void()> &Meanwhile = {});

  /// The message of a follower that failed on its way to exec, or nothing.
  std::string takeFailure() const;

  /// From now on, programs have no followers: see Solo.h.
  bool IsRetired = false;
  Hatch Door;
  Hosts &Deputies;

private:
  std::optional<int> FreeFd;
  std::vector<sock_filter> Filter;
  bool HasSpawned = false;
};

/// Installs the filter in this process, which is traced, and executes a
/// variant. For ReadsFreely, see Loading.h.
[[noreturn]] void becomeVariant(const Program &Source, unsigned Index,
                                const Descriptor &Image,
                                const std::vector<sock_filter> &Filter,
                                bool ReadsFreely, char *const *Argv,
                                char *const *Environment);

/// MSan replaces an unlimited stack limit with one of its own. Left to itself,
/// it would do so in its own variants only. Returns true if this has set it.
bool limitStackAsMSanWould(pid_t Leader, const Program &Source);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LOAD_FOLLOWER_H
