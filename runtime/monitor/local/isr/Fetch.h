//===- Fetch.h - Faults under instruction-set randomization -----*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_ISR_FETCH_H
#define MVX_MONITOR_LOCAL_ISR_FETCH_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// V has a cache, and has faulted. Returns true if it has met a trap, or memory
/// that was only withheld, and can now go on. An alarm ends here too.
bool resolveFault(Group &Thread, Variant &V, const siginfo_t &Info);

/// The same for a fault that is not a shared mapping's: it is an alarm if V has
/// tried to execute memory that is not code.
void refuseForeignCode(Group &Thread, Variant &V, const siginfo_t &Info);

/// V is at the start of a signal handler. Unwinders know its caller by reading.
void fetchSignalReturn(Variant &V);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_ISR_FETCH_H
