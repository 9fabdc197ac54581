//===- Console.h - Where reports go -----------------------------*- C++ -*-===//
//
// Reports belong on the program's standard error. If that is a pipe or socket,
// its reader waits until every holder has closed it, so the monitor borrows it
// from a leader only for as long as a write takes. And descriptor 2 is not
// simply trusted: after a close, the number may have gone to a data file.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_CONSOLE_H
#define MVX_MONITOR_CONSOLE_H

#include "runtime/monitor/Tracee.h"

namespace mvx::monitor {

/// A process that may have standard error open, and the file that it must be.
struct Outlet {
  const Tracee *Process;
  std::optional<FileIdentity> File;

  /// The program has pointed its standard error somewhere else. Returns the
  /// file that reports are to go to from now on.
  std::optional<FileIdentity> afterRedirection() const;
};

class Console {
public:
  /// Trace is the file for the trace, if it has one of its own.
  Console(const Tracee &Root, Descriptor Trace);

  std::optional<FileIdentity> original() const { return Original; }

  /// Both use the first outlet that works.
  void print(std::string_view Text, const std::vector<Outlet> &Outlets) const;
  void trace(const std::string &Line, const std::vector<Outlet> &Outlets) const;

private:
  Descriptor Trace;
  /// The original standard error, if it is a terminal or a file.
  Descriptor Held;
  std::optional<FileIdentity> Original;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_CONSOLE_H
