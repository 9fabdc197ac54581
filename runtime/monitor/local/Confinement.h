//===- Confinement.h - Carries out the program's seccomp filters --*- C++
//-*-===//
//
// Each variant keeps the filters that it gave (trace/Sandbox.h), since they may
// hold its addresses. A call that they do not allow whatever its arguments is
// taken from the agent, and a filter of the monitor's makes the kernel stop it
// even at the agent's gate. If it is refused, the variants meet, and all get
// the error or the signal.
//
// A few calls are exempt, because the program's author could not have known of
// them: those with which allocators manage private memory and threads wait,
// which differ with the mode, and those that the hidden vDSO would have
// answered.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_CONFINEMENT_H
#define MVX_MONITOR_LOCAL_CONFINEMENT_H

#include "runtime/monitor/local/Execution.h"

namespace mvx::monitor {

/// All members are at a call that installs a filter. Performs it in each, and
/// returns the result.
int64_t installOwnFilter(Group &Thread);

/// V has entered a new program, with the filters of the one before. Injects
/// calls.
void renewConfinement(Variant &V);
/// The same for a helper, which has no exemptions.
void renewConfinement(Tracee &Helper);

/// Whether V must bring its call to a meeting, because its filters refuse it.
bool isForbidden(const Variant &V);
/// Each variant's loader has descriptors of its own, so its calls cannot be
/// compared. If V's forbidden call is one, settles it and returns true.
bool settleLoadersCall(Variant &V);
/// If the leader's agent has made a call of its own that the filters may
/// refuse, settles it and returns true.
bool settleAgentsCall(Variant &Leader);
/// Whether they let the leader's agent hold output.
bool mayHoldOutput(const Tracee &Leader);

/// All members agree on a call. If it is refused, carries that out and returns
/// true.
bool enforceFilters(Group &Thread, Execution &Leading);
/// The same for a helper, which is then resumed.
bool enforceFilters(Tracee &Helper);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_CONFINEMENT_H
