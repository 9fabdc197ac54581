//===- Areas.cpp - What both ends know of a thread's areas ----------------===//

#include "runtime/monitor/link/Areas.h"

#include <atomic>
#include <climits>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace mvx::monitor::link {

using namespace agent;

static void wake(uint32_t &Word) {
  syscall(SYS_futex, &Word, FUTEX_WAKE, INT_MAX);
}

static void change(uint32_t &Word, uint32_t Value) {
  if (std::atomic_ref(Word).exchange(Value) != Value)
    wake(Word);
}

Positions Positions::read(const std::array<uint32_t *, 3> &Words) {
  uint32_t Calls = std::atomic_ref(*Words[2]);
  return {std::atomic_ref(*Words[0]), std::atomic_ref(*Words[1]), Calls};
}

void Positions::write(const std::array<uint32_t *, 3> &Words) const {
  change(*Words[0], Order);
  change(*Words[1], Heap);
  change(*Words[2], Calls);
}

Standing Standing::of(mvx_follower_area &Area) {
  return {Positions::read(Positions::in(Area)),
          partyOf(Area).DataDiffers,
          {Area.order[MVX_HEAP_NOTICE], Area.order[MVX_HEAP_NOTICE + 1]}};
}

void Standing::write(mvx_follower_area &Area) const {
  partyOf(Area).DataDiffers = DataDiffers;
  Area.order[MVX_HEAP_NOTICE] = Notice[0];
  Area.order[MVX_HEAP_NOTICE + 1] = Notice[1];
  Reached.write(Positions::in(Area));
}

void announce(Party &Own, uint32_t Progress) {
  Own.Number = current(Progress);
  change(Own.Progress, Progress);
}

void TurnStep::make(TurnState &State, Seat &Place) const {
  uint32_t Served = std::atomic_ref(State.Served) & ~Wanted;
  switch (Kind) {
  case Begin:
    State.Served = FirstTicket;
    State.Next = FirstTicket + TicketStep;
    return Place.take(State, FirstTicket, Address);
  case Sit:
    Place.RealId = Number;
    Place.Leaders = Address;
    return;
  case Leave:
    return Place.leave(State, wake);
  case NoteStop:
    if (Place.Held == Served)
      ++std::atomic_ref(State.Stops);
    return;
  case Queue:
    Place.Given = Number;
    Place.Resume = Address;
    return;
  case Forfeit:
    return Place.forfeit(State, Number, wake);
  case Skip:
    if (Served != Number)
      State.end(Served, wake);
    return;
  case EndAll:
    std::atomic_ref(State.AreOver) = 1;
    for (uint32_t &Bell : State.Bells)
      TurnState::ring(Bell, wake);
  }
}

} // namespace mvx::monitor::link
