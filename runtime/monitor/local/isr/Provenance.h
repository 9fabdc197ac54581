//===- Provenance.h - Which files are the program's own ---------*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_ISR_PROVENANCE_H
#define MVX_MONITOR_LOCAL_ISR_PROVENANCE_H

#include "runtime/monitor/os/Files.h"

#include <ctime>

namespace mvx::monitor {

/// A file is the program's own if the program cannot have written it:
///
///   * it has not changed since the run began, or
///   * it is another user's, and only that user can write to it, or
///   * it is at or below a path that --trust-code names.
class Provenance {
public:
  /// The paths are absolute, and have no symbolic links in them.
  explicit Provenance(std::vector<std::string> Trusted);

  /// Files get their times from a clock that lags. This waits until that has
  /// passed the start of the run, and must precede the program's first write.
  void awaitClock();

  /// Why a File that process Pid has open is not its own, or nothing.
  std::optional<std::string> objectTo(const Descriptor &File, pid_t Pid) const;

private:
  std::vector<std::string> Trusted;
  std::chrono::nanoseconds Start;
  bool HasClockPassed = false;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_ISR_PROVENANCE_H
