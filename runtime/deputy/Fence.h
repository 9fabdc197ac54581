//===- Fence.h - What a variant may do on a deputy's host -------*- C++ -*-===//
//
// Only calls on its own memory, threads and signals, and on the descriptors
// that it was given. The monitor never asks for more, and the deputy holds it
// to that.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_DEPUTY_FENCE_H
#define MVX_DEPUTY_FENCE_H

#include "runtime/monitor/os/Platform.h"

#include <linux/filter.h>
#include <vector>

namespace mvx::deputy {

/// For a call that a filter has stopped. Path is the start of what its first
/// argument points to, if that is asked for.
bool mayExecute(const monitor::RawCall &Made,
                const std::function<std::string()> &Path);

/// A filter for the process of a guest, whose own filters are only emulated.
/// The calls beyond the fence go to its listener, and fail once that is closed.
std::vector<sock_filter> buildFence();

} // namespace mvx::deputy

#endif // MVX_DEPUTY_FENCE_H
