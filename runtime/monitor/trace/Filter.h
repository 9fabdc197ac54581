//===- Filter.h - The seccomp filter ----------------------------*- C++ -*-===//

#ifndef MVX_MONITOR_TRACE_FILTER_H
#define MVX_MONITOR_TRACE_FILTER_H

#include "runtime/arch/Arch.h"

#include <linux/filter.h>
#include <optional>

namespace mvx::monitor {

/// For each ABI, the address after the agent's system call instruction.
using Gates = std::array<uint64_t, arch::Abis.size()>;

/// A filter that lets the table's private calls through, fails its absent ones
/// and sends everything else, of any architecture, to the monitor. Without a
/// monitor, the kernel executes none of those.
/// The leader's also has the gate of its Agent. A loader may read FreeFd: see
/// Loading.h.
std::vector<sock_filter> buildFilter(const Gates *Agent,
                                     std::optional<int> FreeFd);

/// The filter that takes the latter back.
std::vector<sock_filter> buildReadingFilter(const Gates *Agent, int FreeFd);

} // namespace mvx::monitor

#endif // MVX_MONITOR_TRACE_FILTER_H
