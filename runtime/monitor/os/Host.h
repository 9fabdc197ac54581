//===- Host.h - What the monitor needs of the machine -----------*- C++ -*-===//
//
// A container or a service manager may have installed a seccomp filter, the
// *outer filter*. Its errors and kills take precedence over our filter's stops,
// so a denied call would fail where nobody expects it, or end a process without
// a word. Under such a filter, a child therefore tries each call first, with
// arguments that give it no effect.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_OS_HOST_H
#define MVX_MONITOR_OS_HOST_H

#include <string_view>
#include <vector>

namespace mvx::monitor {

enum class Purpose { Reporting, Monitoring, Restarting, Running32Bit };

/// Fails, and names it, if the host denies something that this takes.
void requireOfHost(Purpose Which);

/// False for a call that the monitor does without, because the host denies it.
bool hostAllows(std::string_view Call);

bool hasOuterFilter();

/// Closes every descriptor above the standard ones, except Kept.
void closeAllBut(std::vector<int> Kept);

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_HOST_H
