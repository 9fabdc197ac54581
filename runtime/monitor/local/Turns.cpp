//===- Turns.cpp - The monitor's part in the threads' turns ---------------===//

#include "runtime/monitor/local/Turns.h"
#include "runtime/syscalls/Compare.h"

#include <algorithm>
#include <atomic>
#include <climits>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace agent;
using namespace syscalls;
using namespace std::chrono_literals;

constexpr unsigned MarkIndex = 4;

static void wake(uint32_t &Bell) {
  syscall(SYS_futex, &Bell, FUTEX_WAKE, INT_MAX);
}

static bool isOwnWait(const Variant &V) {
  return V.Asked.Need == Request::Incidental &&
         V.Made.Args[MarkIndex] == MVX_FUTEX_IN_STEP;
}

static bool isAtOwnWait(const Variant &V) {
  return V.isAt(Request::Call) && isOwnWait(V);
}

static uint32_t markOf(const Variant &V) { return V.Raw.Registers[MarkIndex]; }

/// The number of yields in a loop may differ without any harm.
static bool isAtSleep(const Variant &V) {
  return isAtOwnWait(V) && markOf(V) != MVX_FUTEX_YIELD;
}

TurnState &Turns::stateOf(unsigned Index) const {
  return Owner.TurnAreas->party(Index).Turns;
}

Seat &Turns::seatOf(const Variant &V) const {
  return Thread.Areas->party(V.Index).Place;
}

void Turns::begin() {
  auto IsReady = [](const Variant &V) {
    return V.Home->Agent.End &&
           V.Process.fetchNumber(V.Home->Block +
                                     offsetof(mvx_process, knows_turns),
                                 sizeof(uint32_t));
  };
  if (Owner.TurnAreas || !Thread.Run.Agent.offersTurns() ||
      !std::ranges::all_of(Thread.Members, IsReady))
    return;
  Owner.TurnAreas = Thread.Areas;
  for (Variant &V : Thread.Members) {
    TurnState &State = stateOf(V.Index);
    State.Served = FirstTicket;
    State.Next = FirstTicket + TicketStep;
    V.Process.storeNumber(V.Home->Block + offsetof(mvx_process, has_turns), 1,
                          sizeof(uint32_t));
    seat(V);
    seatOf(V).take(State, FirstTicket, Thread.Areas->thread(V.Index).Value);
  }
}

void Turns::seat(Variant &V) {
  if (!areTaken())
    return;
  auto StateAt = [&](unsigned Area) {
    return Owner.TurnAreas->partyIn(V.Index, Area).Value +
           offsetof(Party, Turns);
  };
  seatOf(V).RealId = V.Process.pid();
  seatOf(V).Leaders = StateAt(0);
  const uint64_t Addresses[] = {StateAt(V.Index),
                                Thread.Areas->partyIn(V.Index, V.Index).Value +
                                    offsetof(Party, Place)};
  V.Process.write(Thread.Areas->thread(V.Index) +
                      offsetof(mvx_thread, turn_served),
                  bytesOf(Addresses));
}

void Turns::unseat(Variant &V) {
  if (!Owner.TurnAreas)
    return;
  seatOf(V).leave(stateOf(V.Index), wake);
  V.Process.storeNumber(Thread.Areas->thread(V.Index) +
                            offsetof(mvx_thread, turn_served),
                        0, sizeof(uint64_t));
}

/// A thread must not queue while it holds a lock that is not ordered, or a
/// clock of the ordering code. These calls never block, and are often made
/// under a lock of the C library or a sanitizer.
bool Turns::isPoint(const Variant &V) const {
  const Row *Entry = V.Made.Entry;
  return Entry && Entry->How != Handling::Each &&
         Entry->How != Handling::Clone && !Thread.Areas->isOrdering(V);
}

void Turns::leave(Variant &V) {
  if (!areTaken())
    return;
  if (isPoint(V) && (V.Asked.Need == Request::Needed ||
                     V.Asked.Need == Request::Uncompared || isOwnWait(V)))
    seatOf(V).leave(stateOf(V.Index), wake);
  else
    noteStop(V);
}

void Turns::noteStop(const Variant &V) {
  if (!areTaken())
    return;
  TurnState &State = stateOf(V.Index);
  if (seatOf(V).Held == (std::atomic_ref(State.Served) & ~Wanted))
    ++std::atomic_ref(State.Stops);
}

/// A handler would run before the wait, and queue behind its own thread.
uint32_t Turns::draw() {
  return areTaken() && isPoint(Thread.Leader) && Thread.Signals.noneExpects()
             ? stateOf(0).draw()
             : 0;
}

void Turns::queue(Variant &V, uint32_t Ticket) {
  if (!Ticket || !areTaken())
    return;
  seatOf(V).Given = Ticket;
  seatOf(V).Resume = V.Process.ip();
  V.Process.jump(V.Home->Agent.Start +
                 V.Agent.landmarks(V.Process.abi()).TurnReturn);
}

/// The locks of glibc and the sanitizers are contended at different times in
/// each variant.
static bool isSystemsWait(const Variant &V) {
  if (V.originOfCall() != Origin::Program)
    return true;
  return markOf(V) != MVX_FUTEX_OF_LIBRARY &&
         (V.Home->Libc.contains(V.Raw.Ip) || V.Home->Loader.contains(V.Raw.Ip));
}

bool Turns::claimWait(Variant &V) {
  if (!areTaken())
    return false;
  if (V.IsReporting || isSystemsWait(V) || Thread.Areas->isOrdering(V)) {
    seatOf(V).forfeit(stateOf(V.Index), Thread.Areas->countOperations(V), wake);
    return false;
  }
  // Such a library has atomic operations that only turns can order.
  if (V.isLeader() && markOf(V) != MVX_FUTEX_YIELD)
    V.Process.storeNumber(V.Home->Block + offsetof(mvx_process, keeps_turns), 1,
                          sizeof(uint32_t));
  V.markFutex();
  V.Asked.Need = Request::Incidental;
  return true;
}

void Turns::sendOnWaiters() {
  for (Variant &V : Thread.Members)
    if (isAtOwnWait(V))
      Thread.proceed(V);
  Thread.Waiting.renew();
}

void Turns::end() {
  Owner.AreTurnsOver = true;
  if (Thread.Run.IsTracing)
    Thread.Run.trace("--- threads no longer take turns ---");
  for (const Variant &V : Thread.Members) {
    std::atomic_ref(stateOf(V.Index).AreOver) = 1;
    for (uint32_t &Bell : stateOf(V.Index).Bells)
      TurnState::ring(Bell, wake);
  }
  for (Group *Next : Owner.Threads)
    if (Next->Phase == Group::Gathering)
      Turns(*Next).sendOnWaiters();
    else if (Next->Phase == Group::Executing && isOwnWait(Next->Leader))
      Next->Leader.Process.interrupt();
}

bool Turns::separate() {
  const Variant &Leader = Thread.Leader;
  if (!areTaken() || std::ranges::none_of(Thread.Members, isAtOwnWait) ||
      Thread.Meetings.anyHasFailed() || Thread.Meetings.anyIsReporting() ||
      std::ranges::all_of(Thread.Members, [&](const Variant &V) {
        return isAtOwnWait(V) &&
               !compare(Leader.Asked.Reduced, V.Asked.Reduced);
      }))
    return false;
  if (std::ranges::any_of(Thread.Members, isAtSleep))
    end();
  else
    sendOnWaiters();
  return true;
}

/// A follower's thread may need a lock of the C library to come to its turn,
/// and that lock's owner may be behind it in the queue.
void Turns::skipAbsent() {
  for (const Variant &V : Thread.Members) {
    TurnState &State = stateOf(V.Index);
    uint32_t Served = std::atomic_ref(State.Served) & ~Wanted;
    if (!V.hasArrived() && Served != std::atomic_ref(stateOf(0).Next))
      State.end(Served, wake);
  }
}

void Turns::review() {
  if (!areTaken() || Owner.IsFailing)
    return;
  bool HasSleeper = std::ranges::any_of(Thread.Members, isAtSleep);
  unsigned Standstills = Thread.Waiting.standstills();
  if (Standstills >= 3 || (HasSleeper && Thread.Waiting.waited() >= 5s))
    end();
  else if (!HasSleeper && std::ranges::any_of(Thread.Members, isAtOwnWait))
    sendOnWaiters();
  else if (Standstills == 2)
    skipAbsent();
}

bool Turns::isInAbandonedWait() const {
  return Owner.AreTurnsOver && isOwnWait(Thread.Leader);
}

} // namespace mvx::monitor
