//===- Link.h - A channel on descriptors that never block -------*- C++ -*-===//

#ifndef MVX_MONITOR_LINK_LINK_H
#define MVX_MONITOR_LINK_LINK_H

#include "runtime/monitor/link/Channel.h"
#include "runtime/monitor/os/Files.h"

#include <poll.h>

namespace mvx::monitor::link {

class Link : public Channel {
public:
  /// SIGPIPE must be blocked or ignored.
  Link(Descriptor From, Descriptor To);

  /// Writes as much of the output as the other side takes at once.
  void write();
  /// Handles what has come. Returns what is wrong, once anything is.
  std::optional<std::string> read();

  /// Adds two entries: the first is for read(), and the second for write().
  void watch(std::vector<pollfd> &Watched) const;
  void close() { From = Descriptor(), To = Descriptor(); }

  /// Counts how long nothing has come. A long gap between two calls is not the
  /// other side's fault: this machine may have been frozen.
  Seconds silence();

private:
  Descriptor From, To;
  Seconds Silence{};
  Clock::time_point LastLook = Clock::now();
};

/// Returns false if a signal has come first.
bool awaitAny(std::vector<pollfd> &Watched, Clock::duration Longest);

} // namespace mvx::monitor::link

#endif // MVX_MONITOR_LINK_LINK_H
