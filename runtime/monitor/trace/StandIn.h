//===- StandIn.h - A way into a thread with mixed IDs -----------*- C++ -*-===//
//
// Without CAP_SYS_PTRACE, the kernel shows nobody the mappings and descriptors
// of a thread whose real, effective and saved IDs differ, as after seteuid. But
// IDs belong to a thread, and those things to its process. So the monitor adds
// a thread that has only the most privileged of the IDs, and goes through that.
// The stand-in never runs the program's code: it stays stopped until it exits.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_TRACE_STANDIN_H
#define MVX_MONITOR_TRACE_STANDIN_H

#include "runtime/monitor/trace/Tracee.h"

namespace mvx::monitor {

class StandIn {
public:
  /// Null if Veiled needs none. The caller must finish any
  /// call that this has injected.
  static std::unique_ptr<StandIn> makeFor(Tracee &Veiled);

  explicit StandIn(Tracee Thread) : Thread(std::move(Thread)) {}
  StandIn(const StandIn &) = delete;
  StandIn &operator=(const StandIn &) = delete;
  /// Waits until it is gone. It would keep the process alive, and its own exit
  /// status would be the process's if it were the last thread.
  ~StandIn();

  /// A parent hears that its child is suspended only once all threads are.
  void joinSuspension();

private:
  Tracee Thread;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_TRACE_STANDIN_H
