//===- TurnsTest.cpp - Tickets and forfeits -------------------------------===//

#include "runtime/agent/Turns.h"

#include <deque>
#include <gtest/gtest.h>
#include <random>

using namespace mvx::agent;

namespace {

TEST(Turns, ServesEachTicketOnceAndInOrder) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed)
  std::mt19937 Random(1);
  TurnState State = {};
  // The tickets soon wrap round.
  State.Served = State.Next = FirstTicket - 1000 * TicketStep;
  std::deque<uint32_t> Line;
  for (int Step = 0; Step != 10000; ++Step) {
    if (Line.empty() || Random() % 2) {
      Line.push_back(State.draw());
      ASSERT_NE(Line.back(), 0U);
      continue;
    }
    uint32_t Ticket = Line.front(), *Rung = nullptr;
    Line.pop_front();
    ASSERT_EQ(State.Served, Ticket);
    State.Served |= Random() % 2 ? Wanted : 0;
    uint32_t &Bell = State.bellOf(Ticket + TicketStep);
    bool HasSleeper = Random() % 2, IsLate = Random() % 2;
    Bell |= HasSleeper;
    auto Wake = [&](uint32_t &Which) { Rung = &Which; };

    if (IsLate)
      State.forfeit({Ticket, 0, true}, Wake);
    Seat Holder = {};
    Holder.Held = Ticket;
    Holder.leave(State, Wake);
    ASSERT_EQ(Holder.Forfeits, IsLate ? 1U : 0U);
    ASSERT_EQ(State.findForfeit(Ticket) != nullptr, IsLate);
    ASSERT_EQ(State.Served, Ticket + TicketStep);
    ASSERT_EQ(Rung, HasSleeper ? &Bell : nullptr);
    ASSERT_EQ(Bell % 2, 0U);
  }
}

} // namespace
