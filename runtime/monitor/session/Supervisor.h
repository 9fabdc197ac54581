//===- Supervisor.h - Starting a program again after an alarm ---*- C++ -*-===//

#ifndef MVX_MONITOR_SESSION_SUPERVISOR_H
#define MVX_MONITOR_SESSION_SUPERVISOR_H

#include "runtime/monitor/os/Files.h"
#include "runtime/monitor/report/ReportFile.h"

namespace mvx::monitor {

/// How long to pause before a restart. Each alarm may be an attacker's failed
/// guess, so the pauses double, up to a point at which restarting ends.
class Backoff {
public:
  static constexpr unsigned MaxRestarts = 8;
  static constexpr Seconds FirstPause{0.1};
  /// A run undoes one doubling for each time that it lasts this long.
  static constexpr Seconds Recovery{60};

  /// The pause after a run of this length, or nothing to give up.
  std::optional<Seconds> next(Seconds Lasted);

private:
  unsigned Level = 0;
};

/// A monitor sends each incident as a line: one of these, and the JSON.
inline constexpr char AlarmMark = 'A', FailureMark = 'F';
/// A call that it does not support is this, the error, a space and the call.
inline constexpr char UnsupportedMark = 'U';

/// Makes the calling process the supervisor, and returns in a new child of it
/// for each run. The result is that run's socket to the supervisor, which is
/// closed on exec. The run is over when nobody holds the socket.
int supervise(ReportFile &Report);

} // namespace mvx::monitor

#endif // MVX_MONITOR_SESSION_SUPERVISOR_H
