//===- Turns.cpp - The monitor's part in the threads' turns ---------------===//

#include "runtime/monitor/local/Turns.h"
#include "runtime/syscalls/Compare.h"

#include <algorithm>
#include <atomic>

namespace mvx::monitor {

using namespace agent;
using namespace syscalls;
using link::TurnStep;
using namespace std::chrono_literals;

constexpr unsigned MarkIndex = 4;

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

TurnState &Turns::leaders() const { return Owner.TurnAreas->party(0).Turns; }

void Turns::step(const Variant &V, TurnStep Next) const {
  Thread.Areas->step(V.Index, *Owner.TurnAreas, Next);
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
    V.Process.storeNumber(V.Home->Block + offsetof(mvx_process, has_turns), 1,
                          sizeof(uint32_t));
    seat(V);
    step(V, {TurnStep::Begin, 0, Thread.Areas->thread(V.Index).Value});
  }
}

void Turns::seat(Variant &V) {
  if (!areTaken())
    return;
  auto StateAt = [&](unsigned Area) {
    return Owner.TurnAreas->partyIn(V.Index, Area).Value +
           offsetof(Party, Turns);
  };
  step(V, {TurnStep::Sit, uint32_t(ownId(V.Process.pid())), StateAt(0)});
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
  step(V, {TurnStep::Leave});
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
    step(V, {TurnStep::Leave});
  else
    noteStop(V);
}

void Turns::noteStop(const Variant &V) {
  if (areTaken())
    step(V, {TurnStep::NoteStop});
}

/// A handler would run before the wait, and queue behind its own thread.
uint32_t Turns::draw() {
  return areTaken() && isPoint(Thread.Leader) && Thread.Signals.noneExpects()
             ? leaders().draw()
             : 0;
}

void Turns::queue(Variant &V, uint32_t Ticket) {
  if (!Ticket || !areTaken())
    return;
  step(V, {TurnStep::Queue, Ticket, V.Process.ip()});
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
    step(V, {TurnStep::Forfeit, uint32_t(Thread.Areas->countOperations(V))});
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
  for (const Variant &V : Thread.Members)
    step(V, {TurnStep::EndAll});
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
               !compare(Leader.Asked.compared(), V.Asked.compared());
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
  for (const Variant &V : Thread.Members)
    if (!V.hasArrived())
      step(V, {TurnStep::Skip, std::atomic_ref(leaders().Next)});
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
