//===- ReportFile.h - The file that --report names --------------*- C++ -*-===//
//
// It is written when the program starts, with no incident in it, and replaced
// in one step after each. The writer keeps the user's credentials and root
// whatever the program does: it is the supervisor, the monitor or its scribe.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REPORT_REPORTFILE_H
#define MVX_MONITOR_REPORT_REPORTFILE_H

#include "runtime/monitor/os/Files.h"

#include <deque>
#include <map>
#include <optional>
#include <string>

namespace mvx::monitor {

class ReportFile {
public:
  static constexpr unsigned Version = 1;
  /// Older ones are dropped, and only counted.
  static constexpr size_t MaxIncidents = 100;
  /// A program can try any number of calls. Later ones are not named.
  static constexpr size_t MaxUnsupported = 100;

  /// With an empty Path, nothing is written.
  ReportFile(std::string Path, std::string Program);

  bool isWanted() const { return !Path.empty(); }

  void add(bool IsAlarm, std::string Json);
  /// Returns false if it has the call already, or has no room for more.
  bool addUnsupported(const std::string &Call, const std::string &Error);
  /// Such as "ptrace (EPERM), seccomp (ENOSYS)".
  std::string describeUnsupported() const;
  void noteRestart() { ++Restarts; }
  void noteGivingUp() { GaveUp = true; }

  std::string json() const;
  /// Says why, if the file cannot be written.
  std::optional<std::string> write() const;

  /// The caller is about to give up its privileges. From now on, a child that
  /// does nothing else writes the file, and ends when it is dismissed.
  void hireScribe();
  void dismissScribe() { Scribe = Descriptor(); }

private:
  std::optional<std::string> store(std::string_view Text) const;

  Descriptor Scribe;
  std::string Path, Program;
  std::deque<std::string> Incidents;
  /// The error of each call.
  std::map<std::string, std::string> Unsupported;
  unsigned Alarms = 0, Restarts = 0;
  bool GaveUp = false;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_REPORTFILE_H
