//===- Console.h - Where reports go -----------------------------*- C++ -*-===//
//
// Reports belong on the program's standard error. If that is a pipe or socket,
// its reader waits until every holder has closed it, so the monitor borrows it
// from the leader only for as long as a write takes. And descriptor 2 is not
// simply trusted: after a close, the number may have gone to a data file.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_CONSOLE_H
#define MVX_MONITOR_CONSOLE_H

#include "runtime/monitor/Tracee.h"

namespace mvx::monitor {

class Console {
public:
  /// Trace is the file for the trace, if it has one of its own.
  Console(const Tracee &Leader, Descriptor Trace);

  /// The program has pointed its standard error somewhere else.
  void noteRedirection();

  void print(std::string_view Text) const;
  void trace(const std::string &Line) const;

private:
  using FileIdentity = std::pair<dev_t, ino_t>;
  static std::optional<FileIdentity> identify(const Descriptor &File);

  const Tracee &Leader;
  Descriptor Trace;
  /// The original standard error, if it is a terminal or a file.
  Descriptor Held;
  std::optional<FileIdentity> Current;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_CONSOLE_H
