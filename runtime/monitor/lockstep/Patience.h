//===- Patience.h - How long members wait for a late one --------*- C++ -*-===//
//
// Variants differ in speed, so the wait grows with the time that the first took
// to arrive. It is much shorter after an error, and if the late member's whole
// process stands still: the variants have then parted, and wait for each other.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCKSTEP_PATIENCE_H
#define MVX_MONITOR_LOCKSTEP_PATIENCE_H

#include "runtime/monitor/lockstep/Member.h"

#include <functional>

namespace mvx::monitor {

class Patience {
public:
  /// For Timeout, see Options::Timeout.
  Patience(MemberList Members, std::optional<Seconds> Timeout)
      : Members(Members), Timeout(Timeout), TimesAtError(Members.size()) {}

  void keepOnlyLeader() { Members = Members.first(1); }

  void noteDeparture(Clock::time_point Now) { Departure = Now; }
  /// The first member arrives. InStep is when all were last known to be
  /// together, if that was after their departure.
  void noteArrival(Clock::time_point Now, Clock::time_point InStep);
  /// They have met, or the late ones are on their way.
  void renew() {
    Waited = {};
    Standstills = 0;
  }

  /// While some wait: when count() is due.
  Clock::time_point deadline() const;
  void count(Clock::time_point Now);
  Seconds waited() const { return Waited; }
  /// After count(). StandsStill tells whether no thread of a member's process
  /// runs, or will wake by itself.
  void
  lookForStandstill(const std::function<bool(const Member &)> &StandsStill);
  /// How many looks in a row have found one.
  unsigned standstills() const { return Standstills; }
  /// Whether it is time for an alarm.
  bool isExhausted();

private:
  bool hasWaitedAfterError();

  MemberList Members;
  std::optional<Seconds> Timeout;
  Clock::time_point Departure, LastCount;
  /// How long the first took, and has waited for the others as of LastCount.
  Seconds Lead{}, Waited{};
  unsigned Standstills = 0;
  /// The late members' processor time at the last look.
  Seconds TimeAtLook{};
  /// Each one's processor time when another was seen to have failed.
  std::vector<std::optional<Seconds>> TimesAtError;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCKSTEP_PATIENCE_H
