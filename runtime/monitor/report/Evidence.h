//===- Evidence.h - What every alarm tells of its place ---------*- C++ -*-===//

#ifndef MVX_MONITOR_REPORT_EVIDENCE_H
#define MVX_MONITOR_REPORT_EVIDENCE_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// Adds to an alarm the names of the program and the thread, what its
/// descriptors refer to, the backtraces and the causes. It stops the members
/// that still run.
void gatherEvidence(Group &Thread, Incident &What);

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_EVIDENCE_H
