//===- Hosts.h - All the deputies of one run --------------------*- C++ -*-===//
//
// A variant has one if --remote names it, or once a program has made it a
// guest.
//
// The leader's agent cannot write to a link, so the monitor carries its news:
// whenever it wakes, and every millisecond while there are any. The agent
// knocks when it has to wait, or when the monitor has stopped looking.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REMOTE_HOSTS_H
#define MVX_MONITOR_REMOTE_HOSTS_H

#include "runtime/monitor/remote/Host.h"

namespace mvx::monitor {

struct RemoteSettings {
  /// For each variant, what reaches its host.
  std::map<unsigned, std::vector<std::string>> Commands;
  /// Absolute paths of files and folders that the hosts may have too.
  std::vector<std::string> CommonPaths;
};

class Hosts {
public:
  /// Timeout is that of --timeout.
  Hosts(const RemoteSettings &Settings, std::optional<Seconds> Timeout);

  /// Reaches those that the settings name.
  void connect(pid_t Leader);
  /// Null if the monitor can hold such a variant itself.
  Host *choose(unsigned Variant, arch::Abi Which);
  /// That of a thread, or null.
  Host *find(pid_t Id) const;
  bool isEmpty() const { return All.empty(); }

  /// The leader has knocked.
  void wake() { setWatching(true); }
  /// Ends all far variants.
  void close();

private:
  Host &add(unsigned Variant, Carrier Through);
  bool await(int Fd, bool MayBlock);
  void setWatching(bool Is);

  const RemoteSettings &Settings;
  Seconds Patience;
  std::map<unsigned, std::unique_ptr<Host>> All;
  bool IsWatching = true;
  Clock::time_point LastNews;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_REMOTE_HOSTS_H
