//===- Snapshots.h - What a sanitizer reads from /proc ----------*- C++ -*-===//
//
// A runtime reads its options, its arguments and, a dozen times while it
// starts, its mappings. The monitor answers those calls from a copy of the
// file. That takes half the stops of a real file, needs no free descriptor,
// and lets the monitor add options that the program does not see. A runtime
// that mvx-cc linked gets each file in one stop: see support/ProcFiles.c.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SNAPSHOTS_H
#define MVX_MONITOR_LOCAL_SNAPSHOTS_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// If the call of V's runtime opens, reads or closes such a file, answers it
/// and returns true.
bool performOnSnapshot(Variant &V);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SNAPSHOTS_H
