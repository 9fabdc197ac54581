//===- Console.h - Where reports go -----------------------------*- C++ -*-===//
//
// Reports belong on the program's standard error. The monitor keeps a copy of
// that, since the process may be dead by then. But the reader of a pipe or
// socket waits until every holder has closed it, so the monitor keeps one only
// while the program does. And descriptor 2 is not simply trusted: after a
// close, the number may have gone to a data file.
//
// A report that standard error cannot take goes to a file of its own. If the
// program has no standard error, the system log gets the report too.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REPORT_CONSOLE_H
#define MVX_MONITOR_REPORT_CONSOLE_H

#include "runtime/monitor/trace/Tracee.h"

namespace mvx::monitor {

/// A process that may have standard error open, and the file that it must be.
struct Outlet {
  const Tracee *Process;
  std::optional<FileIdentity> File;

  /// The program has pointed its standard error somewhere else. Returns the
  /// file that reports are to go to from now on.
  std::optional<FileIdentity> afterRedirection() const;

  /// The process's descriptor for the file: standard error or output.
  std::optional<int> find() const;
};

/// Whether Console::review() is due after this call.
bool mayCloseOutlet(const syscalls::Call &Made);

/// One entry for each line, under the program's name.
void sendToSystemLog(std::string_view Text);

class Console {
public:
  /// The monitor's standard error must still be the program's. Trace is the
  /// file for the trace, if it has one of its own.
  explicit Console(Descriptor Trace);

  std::optional<FileIdentity> original() const { return Original; }

  /// Keeps the first file that is still open among all the program's Outlets,
  /// and lets go of the one before. It is due when a process ends or executes.
  void review(const std::vector<Outlet> &Outlets);

  /// Both use the first outlet that works.
  void print(std::string_view Text, const std::vector<Outlet> &Outlets);
  void trace(const std::string &Line, const std::vector<Outlet> &Outlets) const;

private:
  bool write(std::string_view Text, const std::vector<Outlet> &Outlets) const;
  void openSpareFile();
  void writeSpare(std::string_view Text);

  Descriptor Trace;
  /// Standard error as of the last review.
  Descriptor Kept;
  /// The original standard error, if it is a terminal or a file.
  Descriptor Lasting;
  /// If it is a pipe, an O_PATH descriptor, which is not a writer.
  Descriptor Pipe;
  Descriptor SpareFile;
  std::optional<FileIdentity> Original;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_CONSOLE_H
