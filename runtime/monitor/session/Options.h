//===- Options.h - The monitor's options ------------------------*- C++ -*-===//

#ifndef MVX_MONITOR_SESSION_OPTIONS_H
#define MVX_MONITOR_SESSION_OPTIONS_H

#include "runtime/container/Result.h"
#include "runtime/monitor/local/Logs.h"
#include "runtime/monitor/local/fast/FastPath.h"

#include <vector>

namespace mvx::monitor {

enum class AddressMode { Equal, Own };
enum class AlarmAction { Stop, Restart, Process, Continue };

struct Options {
  bool Help = false, Version = false;
  /// Instruction-set randomization, and the files and folders whose code counts
  /// as the program's own whenever it was written.
  bool Encrypts = false;
  std::vector<std::string> TrustedCode;
  /// Neither MVX_OPTIONS nor the sanitizers' variables count.
  bool IgnoresEnvironment = false;
  /// A process may be left open to its user, if the monitor cannot close it.
  bool MayStayDumpable = false;
  /// The options are only being checked, on a machine that lacks their files.
  bool IsRehearsal = false;
  bool Trace = false;
  /// Where the trace goes; standard error if empty.
  std::string TraceFile;
  /// How long to wait for a late variant. Zero is for ever, and nothing means
  /// a time that grows with the computation.
  std::optional<Seconds> Timeout;
  Lockstep Mode = Lockstep::Strict;
  Threading Threads = Threading::Turns;
  agent::Batching Batching = agent::Batching::Busy;
  /// Programs without variants that may be executed: files, folders, or "all".
  /// The paths are absolute, and have no symbolic links in them. Without a
  /// list, a program that uses exec may execute any.
  std::optional<std::vector<std::string>> AllowedPrograms;
  /// For programs that can have equal ones: see layout/CommonZone.h.
  AddressMode Addresses = AddressMode::Equal;
  AlarmAction OnAlarm = AlarmAction::Stop;
  /// The absolute path of the JSON report, if one is wanted.
  std::string ReportFile;
  std::vector<LogFile> Uncompared;
  RemoteSettings Remote;
  std::vector<std::string> Variants;
  /// The words after the options.
  std::vector<std::string> Rest;
};

/// Adds a command line, without the program's name, to Base.
container::Result<Options> parseOptions(const std::vector<std::string> &Words,
                                        Options Base);

/// Splits at white space. Quotes and backslashes work as in the shell.
container::Result<std::vector<std::string>> splitWords(std::string_view Text);

/// The options that a program was linked with, and on top of them those in
/// MVX_OPTIONS unless the former or Base ignore it. Fails if they are wrong.
Options gatherOptions(std::string_view Fixed, Options Base = {});

/// Whether options that a program was linked with include --ignore-environment.
bool ignoresEnvironment(std::string_view Fixed);

} // namespace mvx::monitor

#endif // MVX_MONITOR_SESSION_OPTIONS_H
