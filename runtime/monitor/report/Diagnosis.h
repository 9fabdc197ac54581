//===- Diagnosis.h - Saying what went wrong ---------------------*- C++ -*-===//

#ifndef MVX_MONITOR_REPORT_DIAGNOSIS_H
#define MVX_MONITOR_REPORT_DIAGNOSIS_H

#include "runtime/monitor/local/Variant.h"
#include "runtime/monitor/lockstep/Meeting.h"

namespace mvx::monitor {

/// Looks at the stopped members, and fills in the report for an alarm.
Incident describeAlarm(const Variants &Members, Blame Why, Seconds Waited);

/// What V is doing.
Incident::Standing describeMember(const Variant &V);

/// A sanitizer's warning, with each line marked as V's.
std::string describeNote(const Variant &V, std::string_view Message);

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_DIAGNOSIS_H
