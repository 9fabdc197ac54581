//===- Seating.cpp - Which processors the variants run on -----------------===//

#include "runtime/monitor/Seating.h"
#include "runtime/monitor/ProcFs.h"

#include <algorithm>

namespace mvx::monitor {

using namespace std::chrono_literals;

/// Calls per second below which pairing cannot pay.
constexpr double BusyRate = 20'000;

/// A visit that is this late means that the program was idle or computing.
constexpr Seconds Lateness = 40ms;

SeatingPolicy::Choice SeatingPolicy::begin(Choice Next) {
  Age = Crowded = Roomy = {};
  Rate = 0;
  return State = Next;
}

SeatingPolicy::Choice SeatingPolicy::review(const Period &Last) {
  bool IsLate = Last.Length > Interval + Lateness;
  Choice Next = IsLate || Last.rate() < BusyRate
                    ? begin(Last.IsShared && Last.HasRoom ? Spread : Leave)
                    : reviewBusy(Last);
  // Visits take time, so they get rarer while there is nothing to decide.
  bool IsSettled = Next == Pair ? Age >= FirstStay
                                : Next == Leave && Crowded == 0s && !IsLate;
  Interval =
      IsSettled ? std::min(2 * Interval, LongestInterval) : FirstInterval;
  return Next;
}

SeatingPolicy::Choice SeatingPolicy::reviewBusy(const Period &Last) {
  constexpr Seconds Trial = 40ms, LongestStay = 4s;
  constexpr double MuchDelay = 0.15, Memory = 0.7;
  if (Last.IsShared == (State == Pair))
    Rate = Rate ? Memory * Rate + (1 - Memory) * Last.rate() : Last.rate();
  Age += Last.Length;
  Roomy = Last.HasRoom ? Roomy + Last.Length : 0s;

  if (State == Pair) {
    // Even a good stay ends, and sooner if the other work seems to have ended.
    bool IsOver = Age >= (Roomy >= FirstStay ? Stay : LongestStay);
    if (Age < Trial || (Rate > RateApart && !IsOver))
      return Pair;
    bool WasGood = Age >= FirstStay;
    Pause = WasGood ? FirstPause : std::min(2 * Pause, LongestPause);
    Stay = WasGood ? std::min(4 * Stay, LongestStay) : FirstStay;
    return begin(Spread);
  }
  // The delay may be their own doing, unless they have just been spread.
  if (Last.IsShared && Last.HasRoom && State != Spread)
    return begin(Spread);
  if (Last.Delay < MuchDelay * Last.Length) {
    Crowded = {};
    Stay = FirstStay;
    return State = Leave;
  }
  Crowded += Last.Length;
  if (Crowded < Trial || Age < Pause)
    return Leave;
  RateApart = Rate;
  return begin(Pair);
}

Seating::Visits Seating::review(const std::vector<Seat> &Seats,
                                uint32_t Calls) {
  Clock::time_point Now = Clock::now();
  SeatingPolicy::Period Last = {};
  Last.Length = Now - std::exchange(Time, Now);
  Last.Calls = Calls - std::exchange(CallsBefore, Calls);
  Seconds Idle = readIdleTime(), Free = Idle - std::exchange(IdleBefore, Idle);
  Times.resize(Seats.size());
  for (size_t I = 0; I != Seats.size(); ++I) {
    RunTimes Total = readRunTimes(Seats[I].Thread);
    RunTimes Before = std::exchange(Times[I], Total);
    // Without the kernel's figures, assume that they have kept one busy.
    Free +=
        Total.Run != 0s ? Total.Run - Before.Run : Last.Length / Seats.size();
    Last.Delay = std::max(Last.Delay, Total.Delay - Before.Delay);
    Last.IsShared |= I && Seats[I].Processor == Seats[0].Processor;
  }
  Last.HasRoom = Free > 1.75 * Last.Length;

  SeatingPolicy::Choice Next = Policy.review(Last);
  bool Together = Next == SeatingPolicy::Pair;
  if (!Together || !Last.IsShared)
    release();
  // Left alone, variants that were apart often wake on one processor.
  if ((Next != SeatingPolicy::Leave || !Last.IsShared) && Held.empty())
    hold(Seats, Together);
  auto After = [&](Seconds Time) {
    return Now + std::chrono::duration_cast<Clock::duration>(Time);
  };
  HeldUntil = After(Together || (Last.IsShared && Last.HasRoom)
                        ? Policy.interval() + Lateness
                        : 2ms);
  return {
      After(Policy.interval()),
      After(Last.IsShared ? Policy.interval() : SeatingPolicy::FirstInterval)};
}

void Seating::hold(const std::vector<Seat> &Seats, bool Together) {
  for (const Seat &Next : Seats)
    if (!Held.emplace_back(Next.Thread, Seats[0].Processor,
                           Together || &Next == Seats.data() ? Pin::There
                                                             : Pin::Elsewhere))
      return release();
}

} // namespace mvx::monitor
