//===- Backtrace.h - Where a stopped thread is ------------------*- C++ -*-===//
//
// A frame is shown only if unwind tables lead to it. The stack is never
// searched for what looks like a return address, so a backtrace may end early,
// but it has no guesses in it.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REPORT_BACKTRACE_H
#define MVX_MONITOR_REPORT_BACKTRACE_H

#include "runtime/monitor/lockstep/Incident.h"
#include "runtime/monitor/report/CodeFiles.h"

namespace mvx::monitor {

/// The frames of one thread. Unwinding and naming are two steps, so that all
/// variants' frames in one file are named at once.
class CallStack {
public:
  /// The thread is stopped with these Values, and has its mvx_thread at Own.
  CallStack(const Variant &V, const arch::Registers &Values, Remote Own,
            CodeFiles &Files);

  Incident::Backtrace describe() const;

private:
  struct Level {
    /// Within the instruction that is running, or that has made the call.
    uint64_t Address;
    CodeFiles::Location Where;
  };

  void dropReporting(const Variant &V);

  std::vector<Level> Levels;
  bool IsComplete = false;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_BACKTRACE_H
