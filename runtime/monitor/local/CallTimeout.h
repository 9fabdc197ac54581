//===- CallTimeout.h - Timeouts that belong to a descriptor -----*- C++ -*-===//
//
// A traced thread is woken even by a signal that it ignores, and its call then
// starts again. So would SO_RCVTIMEO, SO_SNDTIMEO and a terminal's VTIME. Other
// processes can see those, so the monitor does not shorten them. It interrupts
// the call when the first timeout would have expired, and gives it that result.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_CALLTIMEOUT_H
#define MVX_MONITOR_LOCAL_CALLTIMEOUT_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// For one call of the leader's.
class CallTimeout {
public:
  static bool mayApplyTo(const syscalls::Row &Entry);

  /// The leader is at the call again, which it first made at Start. Returns
  /// true if this has injected calls, so that it will come once more.
  bool learn(Variant &Leader, Clock::time_point Start);

  /// The call has moved some bytes. Returns true if expire() came too early.
  bool noteProgress();

  std::optional<Clock::time_point> deadline() const {
    return HasExpired ? std::nullopt : Due;
  }
  void expire(Tracee &Leader);

  /// What the call returns, if the kernel says Result.
  int64_t amend(int64_t Result) const;

private:
  void consider(Clock::time_point End, int64_t Result);

  std::optional<Clock::time_point> Due;
  /// A local socket's SO_SNDTIMEO starts again with each piece that it takes.
  std::optional<Clock::duration> Renewal;
  Clock::time_point LastProgress;
  int64_t ResultWhenDue = 0;
  bool IsKnown = false, HasExpired = false;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_CALLTIMEOUT_H
