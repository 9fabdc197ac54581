//===- Classify.h - Which calls need a meeting ------------------*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_CLASSIFY_H
#define MVX_MONITOR_LOCAL_CLASSIFY_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

enum class Route {
  /// The call has been dealt with, or is V's own affair. V proceeds.
  Alone,
  Meeting,
  /// Its sanitizer has finished a report.
  Reported,
  /// Its sanitizer wants to execute the program anew: see Startup.h.
  Restart,
};

/// V has stopped at a call, and has read it.
Route classify(Group &Thread, Variant &V);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_CLASSIFY_H
