//===- SignalPace.cpp - When a signal may interrupt a loop ----------------===//

#include "runtime/monitor/lockstep/SignalPace.h"

namespace mvx::monitor {

using namespace syscalls;
using namespace std::chrono_literals;

/// How long a signal waits for a call, and how much of that passes before the
/// first look.
constexpr auto Patience = 50ms, FirstLook = 10ms;
constexpr auto LookInterval = 500us;
/// In this processor time, a loop has noticed what the last handler did.
constexpr auto LeastRun = 100us;
constexpr uint64_t PieceSize = 64;
constexpr size_t MaxMissed = 256;

void SignalPace::noteMerged(const siginfo_t &Info) {
  constexpr uint64_t OfTimers =
      signalBit(SIGALRM) | signalBit(SIGVTALRM) | signalBit(SIGPROF);
  bool IsTick =
      Info.si_code == SI_TIMER ||
      (Info.si_code == SI_KERNEL && (OfTimers & signalBit(Info.si_signo)));
  if (IsTick && Missed.size() != MaxMissed)
    Missed.push_back(Info);
}

void SignalPace::leaveLoop() {
  Watches.clear();
  // The ticks so far may be what has ended the loop.
  if (std::exchange(IsInLoop, false))
    Missed.clear();
}

void SignalPace::noteMeeting(const Row *Entry, bool IsSignalWaiting) {
  if (!IsInHandler) {
    leaveLoop();
    if (!IsSignalWaiting)
      Missed.clear();
  } else if (Entry && !Entry->isFrequent() && !Entry->has(Signals) &&
             Entry->How != Handling::Meet) {
    // It may stop the timer, or remove the handler.
    Missed.clear();
  }
}

void SignalPace::noteProgress(uint64_t Count) {
  if (std::exchange(Progress, Count) != Count && !IsInHandler)
    leaveLoop();
}

void SignalPace::noteHandler() {
  if (std::exchange(IsInHandler, true)) {
    leaveLoop();
    Missed.clear();
  }
  for (Watch &Next : Watches)
    Next.WaitingSince.reset();
}

void SignalPace::noteReturn(uint64_t Count) {
  IsInHandler = false;
  Progress = Count;
  for (size_t I = 0; I != Watches.size(); ++I)
    Watches[I].RunAtReturn = Members[I]->runTimes().Run;
}

siginfo_t SignalPace::takeMissed() {
  siginfo_t Info = Missed.front();
  Missed.pop_front();
  return Info;
}

std::optional<siginfo_t> SignalPace::takeMissedAtReturn() {
  if (IsInLoop || !IsInHandler || Missed.empty())
    return std::nullopt;
  return takeMissed();
}

Clock::duration SignalPace::firstLook() const {
  return IsInLoop && !IsInHandler ? 0ms : FirstLook;
}

Clock::duration SignalPace::look(Clock::time_point Time) {
  // The last handler has not returned, so this is another loop.
  if (std::exchange(IsInHandler, false))
    leaveLoop();
  Watches.resize(Members.size());
  bool HaveRun = true, HaveWaited = true, AreInKnownCode = true;
  for (const Member *Next : Members) {
    Watch &Own = Watches[Next->Index];
    auto [Run, Delay] = Next->runTimes();
    Seconds Now = Time.time_since_epoch() - Delay;
    Own.WaitingSince = Own.WaitingSince.value_or(Now);
    Seconds Seen = Own.FirstSeen.try_emplace(Next->position() / PieceSize, Now)
                       .first->second;
    HaveWaited &= Now - *Own.WaitingSince >= Patience - FirstLook;
    AreInKnownCode &= Now - Seen >= Patience - FirstLook;
    HaveRun &= Run == 0s || Run - Own.RunAtReturn >= LeastRun;
  }
  if (!HaveWaited && !(AreInKnownCode && HaveRun))
    return AreInKnownCode ? LeastRun : LookInterval;
  IsInLoop = true;
  return {};
}

} // namespace mvx::monitor
