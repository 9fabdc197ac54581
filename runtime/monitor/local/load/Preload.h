//===- Preload.h - Loading the ordering library -----------------*- C++ -*-===//
//
// glibc's loader preloads what /etc/ld.so.preload names. The monitor shows it
// that file with one more name, and answers for that name too. So neither the
// environment nor the link changes, and stock executables are served as well.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LOAD_PRELOAD_H
#define MVX_MONITOR_LOCAL_LOAD_PRELOAD_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

inline constexpr const char *OrderLibraryPath = "/proc/mvx/libmvx-order.so";

/// If V is stopped at a call that concerns the library, performs it and returns
/// true.
bool performPreloadCall(Variant &V, Origin From);

/// Whether V's call is one of glibc's own on a futex, which only seems to be in
/// step: a handler starts with the registers of the wait that it interrupted.
bool hasInheritedMark(const Variant &V);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LOAD_PRELOAD_H
