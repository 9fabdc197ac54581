//===- DescriptorHints.h - What the leader's agent must expect --*- C++ -*-===//
//
// Two kinds of descriptor cost the agent extra work at each call: it must note
// when a call on one with a timeout begins, and leave the results of a signalfd
// to the monitor. It does neither until the process may have such a descriptor.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_FAST_DESCRIPTORHINTS_H
#define MVX_MONITOR_LOCAL_FAST_DESCRIPTORHINTS_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// As a program starts.
void hintAtInheritedDescriptors(Variant &Leader);

/// After a call that has succeeded.
void hintAtNewDescriptors(Variant &Leader);

bool isSignalFile(const Variant &Leader, int Fd);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_FAST_DESCRIPTORHINTS_H
