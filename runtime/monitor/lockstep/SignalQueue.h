//===- SignalQueue.h - The same signal at the same point --------*- C++ -*-===//
//
// The world knows only the leader, so all signals but faults come to it. One
// without a handler acts on the leader alone: it is ignored, or suspends it, or
// kills it and thereby the rest. For one with a handler there are three cases.
//
//   * It meets the leader in a call. The followers still wait at that call,
//     and *expect* the signal as they leave it.
//   * It meets the leader between calls. It is *deferred*, and *requeued* when
//     the leader enters its next call, which is the first case.
//   * No call comes. Every member is paused wherever it is, and the signal is
//     *delivered* there. SignalPace.h says when.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCKSTEP_SIGNALQUEUE_H
#define MVX_MONITOR_LOCKSTEP_SIGNALQUEUE_H

#include "runtime/monitor/lockstep/Cookies.h"
#include "runtime/monitor/lockstep/SignalPace.h"

namespace mvx::monitor {

class SignalQueue {
public:
  SignalQueue(MemberList Members, const SignalCookies &Values)
      : Pace(Members), Members(Members), Values(Values),
        Expected(Members.size()) {}

  void keepOnlyLeader() {
    Pace.keepOnlyLeader();
    Members = Members.first(1);
    Expected.resize(1);
  }

  bool isEmpty() const { return Deferred.empty(); }
  void defer(const siginfo_t &Info, Clock::time_point Now);
  /// Sends the leader its deferred signals again. Returns false if it had none.
  bool requeue();
  /// What a signal said before it was requeued.
  siginfo_t takeRequeued(const siginfo_t &Info);

  /// Sends One a signal whose handler it is to enter.
  void expect(Member &One, siginfo_t Info);
  std::optional<siginfo_t> takeExpected(const Member &One, int Signal);
  /// Whether all can expect the first deferred signal now.
  bool canDeliver() const;
  /// Makes them do so, and returns its number.
  int deliver();

  /// The members have met at a call, or at an instruction if Entry is null.
  void noteMeeting(const syscalls::Row *Entry);
  /// All return from a handler. Progress is as for SignalPace.
  void noteReturn(uint64_t Progress, Clock::time_point Now);

  /// When running members should be paused for review().
  std::optional<Clock::time_point> deadline() const;
  enum Choice { Later, Deliver, Requeue };
  /// AreAlike says that all are paused, with the same calls behind them.
  Choice review(bool AreAlike, Clock::time_point Now);

  SignalPace Pace;

  /// Whether no member is about to enter a handler.
  bool noneExpects() const;

private:
  using Signals = std::deque<siginfo_t>;

  MemberList Members;
  const SignalCookies &Values;
  Signals Deferred, Requeued;
  std::vector<Signals> Expected;
  Clock::time_point NextReview;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCKSTEP_SIGNALQUEUE_H
