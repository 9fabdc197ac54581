//===- Report.h - Judging variants, and saying what went wrong --*- C++ -*-===//

#ifndef MVX_MONITOR_REPORT_H
#define MVX_MONITOR_REPORT_H

#include "runtime/monitor/Incident.h"
#include "runtime/monitor/Variant.h"

namespace mvx::monitor {

/// Whether two variants that have arrived do the same: make equal calls, or
/// crash in the same way.
bool isInStep(const Variant &A, const Variant &B);

/// Whether what a sanitizer has printed so far begins the report of an error.
bool isErrorReport(std::string_view Message);

/// The whole report for an alarm.
Incident describeAlarm(const std::deque<Variant> &Members, Seconds Waited);

/// The report for a variant whose memory cannot take a call's results.
Incident describeBadOutput(const Variant &V, unsigned Argument);

/// Why the call that all variants agree on cannot be executed.
std::string describeRefusal(const Variant &Leader);

/// A sanitizer's warning, with each line marked as V's.
std::string describeNote(const Variant &V, std::string_view Message);

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_H
