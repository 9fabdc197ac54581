//===- Smaps.h - One process's mappings, with another's usage ---*- C++ -*-===//

#ifndef MVX_MONITOR_OS_SMAPS_H
#define MVX_MONITOR_OS_SMAPS_H

#include <string>

namespace mvx::monitor {

/// Both are the text of /proc/PID/smaps. Programs add up its counts, such as
/// Private_Dirty, and print the sums, so those must be the same in all
/// variants. Each mapping of Own gets the counts of one like it in Model, or 0,
/// and the last also gets those that are left over.
std::string withUsageOf(const std::string &Model, const std::string &Own);

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_SMAPS_H
