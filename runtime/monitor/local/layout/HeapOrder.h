//===- HeapOrder.h - When threads give up the heap's order ------*- C++ -*-===//
//
// The variants keep that order among themselves: see
// runtime/order/glibc/Heap.h. But only the monitor can see whether a wait for
// it can still end.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LAYOUT_HEAPORDER_H
#define MVX_MONITOR_LOCAL_LAYOUT_HEAPORDER_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// Performs V's call, if it is MVX_MEET_STALLED or MVX_MEET_PART.
bool performHeapCall(Group &Thread, Variant &V);

/// From now on, the threads of each variant use the heap in any order.
void endHeapOrder(Group &Thread);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LAYOUT_HEAPORDER_H
