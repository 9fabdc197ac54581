//===- Filter.h - The seccomp filter ----------------------------*- C++ -*-===//

#ifndef MVX_MONITOR_TRACE_FILTER_H
#define MVX_MONITOR_TRACE_FILTER_H

#include "runtime/arch/Arch.h"
#include "runtime/monitor/os/Basics.h"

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

/// That of a follower which a deputy holds. Its agent can write to the hatch.
std::vector<sock_filter> buildFarFilter(arch::Abi Own);

/// Both let a leader's Filter allow the calls from Lane, if that is not empty:
/// see Lane.h. The first filter still stops those that Lone.cpp looks at.
std::vector<sock_filter> firstWithLane(std::vector<sock_filter> Filter,
                                       Range Lane);
std::vector<sock_filter> laterWithLane(const std::vector<sock_filter> &Filter,
                                       Range Lane);

/// A filter that sends the calls for which IsWanted holds to the monitor, from
/// any address, and has no say in the others.
std::vector<sock_filter> buildStoppingFilter(
    const std::function<bool(arch::Abi, uint32_t Number)> &IsWanted);
/// The filter that takes the lane back.
std::vector<sock_filter> buildLaneBarrier(Range Lane);

} // namespace mvx::monitor

#endif // MVX_MONITOR_TRACE_FILTER_H
