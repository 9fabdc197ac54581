//===- Carrier.h - The process through which a deputy is reached -*- C++ -*-==//
//
// On another host, the user's command runs `sh`, which gets two lines of
// script: one that names the architecture, and one that starts the deputy for
// that from the cache, after asking for it if it is not there.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REMOTE_CARRIER_H
#define MVX_MONITOR_REMOTE_CARRIER_H

#include "runtime/monitor/os/Files.h"

namespace mvx::monitor {

/// It is a child of the monitor, and is killed when that ends.
struct Carrier {
  /// Both return once the deputy is serving, and fail otherwise. Leader is the
  /// user's process, whose terminal the command may use.
  static Carrier reach(const std::vector<std::string> &Command, pid_t Leader);
  static Carrier startHere();

  /// Keeps the end of what it has printed since the last time.
  void listen();
  /// Kills it. Returns what it has printed, in a form to end a message with.
  std::string end();

  /// Such as "'ssh b'", or empty for this host.
  std::string Name;
  pid_t Pid = 0;
  Descriptor From, To, Errors;
  std::string Printed;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_REMOTE_CARRIER_H
