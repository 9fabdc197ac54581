//===- Glance.h - What a file is, from a few of its bytes -------*- C++ -*-===//
//
// Nothing here maps the file, which may be larger than `ulimit -v` allows even
// though the part of it that gets loaded is small.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_OS_GLANCE_H
#define MVX_MONITOR_OS_GLANCE_H

#include "runtime/monitor/os/Files.h"

namespace mvx::monitor {

/// What the file lacks is zeros.
std::string readAt(const Descriptor &File, uint64_t Offset, size_t Size);

bool isReadable(const Descriptor &File);
bool isScript(const Descriptor &File);

/// False only if the file has no container section, or cannot be read.
bool mayHaveContainer(const Descriptor &File);

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_GLANCE_H
