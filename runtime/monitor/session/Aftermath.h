//===- Aftermath.h - What follows an alarm or a failure ---------*- C++ -*-===//
//
// Carries out --report and --on-alarm. Every process of the monitor's descends
// from the one that called arrangeAftermath, and so knows where incidents go:
// to the supervisor if there is one, and otherwise straight to the report.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_SESSION_AFTERMATH_H
#define MVX_MONITOR_SESSION_AFTERMATH_H

#include "runtime/monitor/lockstep/Incident.h"
#include "runtime/monitor/session/Options.h"

namespace mvx::monitor {

/// Returns in a process that is to launch the program: the caller, or with
/// --on-alarm=restart a new child for each run.
void arrangeAftermath(const Options &Settings, const std::string &Program);

/// Makes the calling process the run's monitor: the run lasts as long as it
/// does, and it dies with the supervisor. Returns a descriptor that it must
/// keep open, or -1.
int attachMonitor();

/// The monitor is about to give up privileges that the report may need.
void keepReportWritable();
/// The program has ended.
void closeReport();

/// Records an incident, and returns the text for standard error. This must
/// precede the program's end, after which its parent may look for the report.
std::string recordIncident(Incident What);

/// Records a call that has failed because the monitor cannot follow it. Returns
/// false if there is no need to name it again.
bool recordUnsupported(const std::string &Call, const std::string &Error);

} // namespace mvx::monitor

#endif // MVX_MONITOR_SESSION_AFTERMATH_H
