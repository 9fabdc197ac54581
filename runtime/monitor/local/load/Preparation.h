//===- Preparation.h - What a new program gets from the monitor -*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_LOAD_PREPARATION_H
#define MVX_MONITOR_LOCAL_LOAD_PREPARATION_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// Injects calls into a process that has entered a new program, and fills in
/// its Space. It is one of Count variants.
void prepareProgram(Variant &V, const Family::Heritage &Common, size_t Count);

/// Takes note of a sanitizer's runtime, or of a program's hooks for one.
void adoptRuntime(Variant &V, RuntimeCode Code);

/// Makes that function of std::random_device ask the kernel. It would use
/// rdseed, which cannot be trapped.
void redirectRandomDevice(Variant &V, Range Function);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LOAD_PREPARATION_H
