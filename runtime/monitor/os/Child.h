//===- Child.h - What a new process does before exec ------------*- C++ -*-===//

#ifndef MVX_MONITOR_OS_CHILD_H
#define MVX_MONITOR_OS_CHILD_H

#include <cstdint>
#include <linux/filter.h>
#include <string>
#include <vector>

namespace mvx::monitor {

/// As exec takes them.
std::vector<char *> pointersTo(const std::vector<std::string> &Strings);

/// All other signals get their default action.
void setSignalState(uint64_t Blocked, uint64_t Ignored);

/// Sets no_new_privs too. Returns the result of seccomp, which has these Flags.
int installFilter(const std::vector<sock_filter> &Filter, unsigned Flags = 0);

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_CHILD_H
