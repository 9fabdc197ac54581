//===- Seating.cpp - Which processors the variants run on -----------------===//

#include "runtime/monitor/Seating.h"
#include "runtime/agent/Protocol.h"
#include "runtime/monitor/ProcFs.h"

#include <algorithm>

namespace mvx::monitor {

using namespace std::chrono_literals;

/// Calls per second below which pairing cannot pay.
constexpr double BusyRate = 20'000;

/// After this long without a visit, the program is idle or computing.
constexpr std::chrono::nanoseconds Lease(3 * agent::ReviewInterval);

SeatingPolicy::Choice SeatingPolicy::begin(Choice Next) {
  Age = Crowded = {};
  return State = Next;
}

SeatingPolicy::Choice SeatingPolicy::review(const Period &Last) {
  constexpr Seconds Trial = 40ms, LongestStay = 2s;
  constexpr double MuchDelay = 0.15, Memory = 0.7;
  double Latest = Last.rate();
  if (Last.Length > Lease || Latest < BusyRate)
    return begin(Last.IsShared && Last.HasRoom ? Spread : Leave);
  Rate = Age == Seconds() ? Latest : Memory * Rate + (1 - Memory) * Latest;
  Age += Last.Length;

  if (State == Pair) {
    if (Age < Trial || (Rate > RateApart && Age < Stay))
      return Pair;
    // Even a good stay ends, since the other work may have ended too.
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

std::chrono::nanoseconds Seating::review(const std::vector<Seat> &Seats,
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
    Free += Total.Run != 0s ? Total.Run - Before.Run
                            : Last.Length / Seats.size();
    Last.Delay = std::max(Last.Delay, Total.Delay - Before.Delay);
    Last.IsShared |= I && Seats[I].Processor == Seats[0].Processor;
  }
  Last.HasRoom = Free > 1.6 * Last.Length;

  SeatingPolicy::Choice Next = Policy.review(Last);
  bool Together = Next == SeatingPolicy::Pair;
  if (!Together || !Last.IsShared)
    release();
  // Left alone, variants that were apart often wake on one processor.
  if ((Next != SeatingPolicy::Leave || !Last.IsShared) && Held.empty())
    hold(Seats, Together);
  HeldUntil = Now + (Together || (Last.IsShared && Last.HasRoom) ? Lease : 2ms);
  // Visits are slow on a crowded machine, and nothing can be done for this one.
  bool IsInVain = Last.IsShared && !Last.HasRoom && Last.rate() < BusyRate;
  return std::chrono::nanoseconds((IsInVain ? 10 : 1) * agent::ReviewInterval);
}

void Seating::hold(const std::vector<Seat> &Seats, bool Together) {
  for (const Seat &Next : Seats)
    if (!Held.emplace_back(Next.Thread, Seats[0].Processor,
                           Together || &Next == Seats.data() ? Pin::There
                                                             : Pin::Elsewhere))
      return release();
}

} // namespace mvx::monitor
