//===- Hooks.h - The program's code during a sanitizer's report -*- C++ -*-===//
//
// A sanitizer calls hooks such as __asan_on_error before it prints its report.
// They would run in one variant alone, where none of their calls can have an
// effect, and could only keep the report from being printed.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_HOOKS_H
#define MVX_MONITOR_LOCAL_HOOKS_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// Keeps the runtime from calling the hooks that have a symbol.
void disableHooks(Tracee &Process, const RuntimeCode &Code);

/// V has begun a report, and is at a call that may not pass. If that can be a
/// hook's, this makes it fail so that the report goes on, and returns true.
bool failCallOfHook(Variant &V);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_HOOKS_H
