//===- SignalPace.h - When a signal may interrupt a loop --------*- C++ -*-===//
//
// A signal that is delivered between calls finds the variants at different
// instructions. That does no harm in a loop that all are still in. But one may
// have left it and read what the handler changes. So such a delivery must wait
// until either
//
//   * the signal has waited 50 ms for a call, in each variant's own time, or
//   * each variant is in code where it was seen long ago, with no call since.
//
// The first signal of a loop waits, and the others come at once. A timer's
// ticks that merge during a wait are made up for: in a loop one by one, and
// after a delivery at a call all together.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCKSTEP_SIGNALPACE_H
#define MVX_MONITOR_LOCKSTEP_SIGNALPACE_H

#include "runtime/monitor/lockstep/Member.h"

#include <csignal>
#include <deque>
#include <map>

namespace mvx::monitor {

class SignalPace {
public:
  explicit SignalPace(MemberList Members) : Members(Members) {}

  void keepOnlyLeader() { Members = Members.first(1); }

  /// A signal has merged with a later one, while it waited in the monitor.
  void noteMerged(const siginfo_t &Info);
  /// The variants have met at a call, or at rdtsc if Entry is null.
  void noteMeeting(const syscalls::Row *Entry, bool IsSignalWaiting);
  /// Count changes with each call or ordered operation that the monitor does
  /// not see.
  void noteProgress(uint64_t Count);
  /// The leader enters a handler, and all return from one.
  void noteHandler();
  void noteReturn(uint64_t Count);

  /// Whether the variants are in a loop, and have ticks to make up for.
  bool isBehind() const { return IsInLoop && !IsInHandler && !Missed.empty(); }
  siginfo_t takeMissed();
  /// A tick that must follow the handler that is returning.
  std::optional<siginfo_t> takeMissedAtReturn();

  /// How long to wait before the variants are paused for a new signal, and for
  /// the next tick if isBehind().
  Clock::duration firstLook() const;
  static constexpr std::chrono::microseconds CatchUpInterval{200};
  /// All are paused. Returns when to look again, or zero to deliver a signal.
  Clock::duration look(Clock::time_point Time);

private:
  void leaveLoop();

  /// Times are the variant's own: they leave out its waits for a processor.
  struct Watch {
    /// When it was first seen in each small piece of code.
    std::map<uint64_t, Seconds> FirstSeen;
    std::optional<Seconds> WaitingSince;
    /// Its processor time when it last returned from a handler.
    Seconds RunAtReturn{};
  };
  MemberList Members;
  std::vector<Watch> Watches;
  std::deque<siginfo_t> Missed;
  uint64_t Progress = 0;
  /// A signal has been delivered between calls, and only handlers have made
  /// calls since.
  bool IsInLoop = false;
  /// This stays set after siglongjmp.
  bool IsInHandler = false;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCKSTEP_SIGNALPACE_H
