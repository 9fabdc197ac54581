//===- Dumps.h - Core files -------------------------------------*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_DUMPS_H
#define MVX_MONITOR_LOCAL_DUMPS_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// Whether that is the signal's default action.
bool dumpsCore(int Signal);

/// The leader is about to die. If it only seems not to be dumpable, this keeps
/// it from leaving a core file.
void withholdCore(const Group &Thread);
void forbidCore(pid_t Process);

/// After an alarm in this thread, has the kernel write a core file for each
/// variant, if the program's limit allows any. That kills the followers. The
/// leader's is that of a forked copy, so that it can still exit with a status,
/// or go on if it IsNeeded. Returns lines for the report.
std::vector<std::string> dumpVariants(Group &Thread, bool IsNeeded);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_DUMPS_H
