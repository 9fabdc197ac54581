//===- Seating.h - Which processors the variants run on ---------*- C++ -*-===//
//
// The kernel's scheduler does not know that variants wait for each other, and
// makes two mistakes:
//
//   * Variants that take turns look like one task, so it can leave them on one
//     processor while another is idle.
//   * Variants that meet very often need a processor each at the same moment.
//     If other work wants those too, one mostly waits for another that is not
//     running. Taking turns on one processor would be faster.
//
// So the agent of a busy thread visits the monitor now and then. The monitor
// moves the variants apart in the first case. In the second it tries them
// together, and keeps them so for as long as more calls get done.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_SEATING_H
#define MVX_MONITOR_SEATING_H

#include "runtime/monitor/Pin.h"
#include "runtime/monitor/ProcFs.h"

namespace mvx::monitor {

/// The decision, from measurements alone.
class SeatingPolicy {
public:
  struct Period {
    Seconds Length;
    uint32_t Calls;
    /// The longest that one variant was ready to run, but had no processor.
    Seconds Delay;
    /// At its end, a follower is on the leader's processor. During it, other
    /// work has left them about two processors or more.
    bool IsShared, HasRoom;

    double rate() const { return Calls / Length.count(); }
  };
  enum Choice { Leave, Spread, Pair };

  /// For the next period.
  Choice review(const Period &Last);
  /// How long that should be.
  Seconds interval() const { return Interval; }

  static constexpr Seconds FirstInterval{0.02}, LongestInterval{0.16};

private:
  Choice reviewBusy(const Period &Last);
  Choice begin(Choice Next);

  static constexpr Seconds FirstStay{0.1}, FirstPause{0.04}, LongestPause{4};
  Choice State = Leave;
  /// Calls per second, smoothed: at present, and before they were paired.
  double Rate = 0, RateApart = 0;
  /// How long the state has lasted, and the latest want and plenty of
  /// processors within it.
  Seconds Age{}, Crowded{}, Roomy{};
  Seconds Interval = FirstInterval;
  /// How long they may stay paired, and how long the next trial must wait.
  Seconds Stay = FirstStay, Pause = FirstPause;
};

class Seating {
public:
  struct Seat {
    pid_t Thread;
    unsigned Processor;
  };

  /// When the agent should come again, and when if it finds a follower on its
  /// processor.
  struct Visits {
    Clock::time_point Next, IfShared;
  };

  /// At a visit of the agent, after Calls calls in all. The leader is first.
  Visits review(const std::vector<Seat> &Seats, uint32_t Calls);

  /// Gives each thread its own choice of processors back.
  void release() { Held.clear(); }
  /// When that is due.
  std::optional<Clock::time_point> deadline() const {
    return Held.empty() ? std::nullopt : std::optional(HeldUntil);
  }

private:
  void hold(const std::vector<Seat> &Seats, bool Together);

  SeatingPolicy Policy;
  // As of the last review.
  Clock::time_point Time;
  uint32_t CallsBefore = 0;
  Seconds IdleBefore{};
  std::vector<RunTimes> Times;

  std::vector<Pin> Held;
  Clock::time_point HeldUntil;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_SEATING_H
