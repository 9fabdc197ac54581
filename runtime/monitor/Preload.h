//===- Preload.h - Loading the ordering library -----------------*- C++ -*-===//
//
// glibc's loader preloads what /etc/ld.so.preload names. The monitor shows it
// that file with one more name, and answers for that name too. So neither the
// environment nor the link changes, and stock executables are served as well.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_PRELOAD_H
#define MVX_MONITOR_PRELOAD_H

#include "runtime/monitor/Variant.h"

namespace mvx::monitor {

/// If V is stopped at a call that concerns the library, performs it and returns
/// true.
bool performPreloadCall(Variant &V, Origin From);

} // namespace mvx::monitor

#endif // MVX_MONITOR_PRELOAD_H
