//===- Patience.cpp - How long members wait for a late one ----------------===//

#include "runtime/monitor/lockstep/Patience.h"

#include <algorithm>

namespace mvx::monitor {

using namespace std::chrono_literals;

constexpr auto CountInterval = 100ms;
constexpr unsigned LooksUntilAlarm = 5;

void Patience::noteArrival(Clock::time_point Now, Clock::time_point InStep) {
  if (Waited != 0s)
    return;
  LastCount = Now;
  Lead = Now - std::clamp(InStep, Departure, Now);
}

Clock::time_point Patience::deadline() const {
  return LastCount + CountInterval;
}

void Patience::count(Clock::time_point Now) {
  // Time in which the monitor itself could not run, because the machine or the
  // container was frozen, is not held against a member.
  Waited += std::min<Seconds>(Now - LastCount, 5 * CountInterval);
  LastCount = Now;
}

void Patience::lookForStandstill(
    const std::function<bool(const Member &)> &StandsStill) {
  // Threads that wake each other can all be found asleep. Those that only poll
  // use next to no time.
  Seconds Used{};
  for (const Member *Next : Members)
    Used += Next->hasArrived() ? 0s : Next->processorTime();
  bool IsIdle =
      abs(Used - std::exchange(TimeAtLook, Used)) < CountInterval / 10;
  bool IsStill =
      IsIdle && std::ranges::all_of(Members, [&](const Member *Next) {
        return Next->hasArrived() ? !Next->hasFailed() : StandsStill(*Next);
      });
  Standstills = IsStill ? Standstills + 1 : 0;
}

bool Patience::isExhausted() {
  Seconds Limit = Timeout.value_or(30s + 30 * Lead);
  return (Limit != 0s && Waited >= Limit) ||
         (!Timeout && Standstills >= LooksUntilAlarm) ||
         (std::ranges::any_of(Members, &Member::hasFailed) &&
          hasWaitedAfterError());
}

/// After an error in one member, the others get time to crash alike, or to say
/// more: one that lacks the failing check runs on, and reports only what that
/// leads to. It is processor time, since the machine may be busy.
bool Patience::hasWaitedAfterError() {
  bool IsReported = std::ranges::any_of(Members, &Member::IsReporting);
  Seconds Grace = 1s + (IsReported ? 2 : 10) * Lead;
  bool AllHadTime = true;
  for (const Member *Next : Members) {
    Seconds Used = Next->processorTime();
    std::optional<Seconds> &Start = TimesAtError[Next->Index];
    Start = Start.value_or(Used);
    AllHadTime &= Next->hasArrived() || Used - *Start >= Grace ||
                  (Waited >= Grace && Next->isAsleep());
  }
  return AllHadTime || Waited >= 30 * Grace;
}

} // namespace mvx::monitor
