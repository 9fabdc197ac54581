//===- Views.h - Files of /proc that list addresses -------------*- C++ -*-===//
//
// A program looks in /proc/self/maps for its own stack or code, so the leader's
// would mislead a follower. When the program opens such a file, under any name,
// the monitor opens a *view* for each variant, and answers from that whenever
// the variant reads or seeks. Variants do so alone, since their files differ in
// length. All other calls use the leader's descriptor.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_VIEWS_H
#define MVX_MONITOR_LOCAL_VIEWS_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// The leader's call has succeeded. If it has opened such a file, or has copied
/// the descriptor of one, each member gets a view.
void noteViews(Group &Thread, int64_t Result);

/// If V's call is on a view, answers it and returns true.
bool performOnView(Variant &V);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_VIEWS_H
