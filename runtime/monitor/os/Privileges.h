//===- Privileges.h - Programs that would gain privileges -------*- C++ -*-===//

#ifndef MVX_MONITOR_OS_PRIVILEGES_H
#define MVX_MONITOR_OS_PRIVILEGES_H

#include <string>
#include <sys/types.h>

namespace mvx::monitor {

/// Refuses the executable at Path if process Pid would gain privileges from it
/// without the monitor. Under the monitor it would silently run without them.
void refuseIfPrivileged(const std::string &Path, const std::string &Name,
                        pid_t Pid);

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_PRIVILEGES_H
