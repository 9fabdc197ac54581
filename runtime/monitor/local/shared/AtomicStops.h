//===- AtomicStops.h - Atomic operations on shared mappings -----*- C++ -*-===//
//
// Each is made on the variants' copies, and then repeated on the object by
// compare-and-swap. If another process was quicker, it starts again.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SHARED_ATOMICSTOPS_H
#define MVX_MONITOR_LOCAL_SHARED_ATOMICSTOPS_H

#include "runtime/monitor/local/shared/Access.h"

namespace mvx::monitor {

/// All announce the start or the end of an operation. Returns their answer.
int64_t meetForAtomic(Group &Thread, const Piece &Operand);

/// V has faulted, at a tripwire or on a shared page. If that was in an atomic
/// instruction, this returns as SharedAccess::onFault does.
std::optional<Request::KindType> onAtomicInstruction(Group &Thread, Variant &V,
                                                     bool IsAtPage);

/// V's handler is about to run for a fault. If it ends an open bracket and then
/// returns, only a tripwire keeps the instruction atomic.
void noteFaultInBracket(Group &Thread, Variant &V);

/// Stores land at a fence that all have come to. Fences are not compared, so
/// whoever is at one proceeds in any case. Returns whether there was one.
bool passFences(Group &Thread);

/// All are at an atomic instruction. They set out after it.
void executeAtomic(Group &Thread);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SHARED_ATOMICSTOPS_H
