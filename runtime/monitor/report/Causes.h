//===- Causes.h - Harmless reasons for an alarm -----------------*- C++ -*-===//
//
// A correct program can part its variants. This looks for traces of the known
// ways, and only ever adds words to the report: an attack that leaks a pointer
// looks like a program that prints one.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REPORT_CAUSES_H
#define MVX_MONITOR_REPORT_CAUSES_H

#include "runtime/monitor/local/Group.h"
#include "runtime/monitor/report/CodeFiles.h"

namespace mvx::monitor {

/// The likely ones come first. What has its samples and its targets.
std::vector<Incident::Cause> findCauses(const Group &Thread,
                                        const Incident &What, CodeFiles &Files);

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_CAUSES_H
