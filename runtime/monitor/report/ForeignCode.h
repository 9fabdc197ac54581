//===- ForeignCode.h - The report of an alarm under --isr -------*- C++ -*-===//

#ifndef MVX_MONITOR_REPORT_FOREIGNCODE_H
#define MVX_MONITOR_REPORT_FOREIGNCODE_H

#include "runtime/monitor/lockstep/Incident.h"
#include "runtime/monitor/report/CodeFiles.h"

namespace mvx::monitor {

/// Such as "has come to foreign code at 0x7ffd1000". V.Foreign is set.
std::string describeForeign(const Variant &V);

/// Adds the place, the way there, the bytes and any harmless cause.
void noteForeignCode(Incident &What, const Variant &V);

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_FOREIGNCODE_H
