//===- Launch.h - Starting the variants and their monitor -------*- C++ -*-===//

#ifndef MVX_MONITOR_SESSION_LAUNCH_H
#define MVX_MONITOR_SESSION_LAUNCH_H

#include "runtime/monitor/local/load/Program.h"
#include "runtime/monitor/session/Options.h"

namespace mvx::monitor {

/// Turns the calling process into the leader, as exec would. Path leads to a
/// linked program's file.
[[noreturn]] void launch(const Program &Source, const std::string &Path,
                         const Options &Settings, char **Argv);

} // namespace mvx::monitor

#endif // MVX_MONITOR_SESSION_LAUNCH_H
