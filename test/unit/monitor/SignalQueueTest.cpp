//===- SignalQueueTest.cpp - The order of signals -------------------------===//

#include "runtime/monitor/lockstep/SignalQueue.h"
#include "test/unit/monitor/FakeMember.h"

#include <random>

using namespace mvx::monitor;
using namespace std::chrono_literals;

namespace {

using Numbers = std::vector<int>;
constexpr int Queued = 40;

struct Signals : ThreeMembers {
  void defer(int Signal, int Value = 0, int Code = SI_QUEUE) {
    siginfo_t Info = {};
    Info.si_signo = Signal;
    Info.si_code = Code;
    Info.si_int = Value;
    Queue.defer(Info, Now);
  }
  /// The value with which a member enters its handler, or -1.
  int enter(const Member &One, int Signal) {
    std::optional<siginfo_t> Info = Queue.takeExpected(One, Signal);
    return Info ? Info->si_int : -1;
  }
  /// Pauses the members whenever that is due, until there is something to do.
  SignalQueue::Choice runWithoutCalls(bool AreAlike = true) {
    SignalQueue::Choice Next = SignalQueue::Later;
    for (auto End = Now + 1s; Next == SignalQueue::Later && Now < End;) {
      Now = std::max(Now, Queue.deadline().value_or(End));
      Next = Queue.review(AreAlike, Now);
    }
    return Next;
  }

  SignalCookies Values;
  SignalQueue Queue{Roll, Values};
};

TEST_F(Signals, AllMembersGetTheSameInTheSameOrder) {
  std::seed_seq Seed{1};
  std::mt19937 Random(Seed);
  Numbers Order;
  for (int Value = 0; Value != 200; ++Value)
    defer(Order.emplace_back(Queued + Random() % 4), Value);
  for (int Value = 0; Value != 200; ++Value) {
    ASSERT_EQ(Queue.deliver(), Order[Value]);
    for (const FakeMember *Next : All) {
      ASSERT_FALSE(Queue.canDeliver());
      ASSERT_EQ(enter(*Next, Order[Value]), Value);
    }
    ASSERT_EQ(Queue.canDeliver(), Value != 199);
  }
  for (const FakeMember *Next : All)
    EXPECT_EQ(Next->Sent, Order);
}

TEST_F(Signals, MergeAndQueueAsInTheKernel) {
  for (int Value : {1, 2}) {
    defer(SIGUSR1, Value);
    defer(Queued, Value);
  }
  EXPECT_TRUE(Queue.requeue());
  EXPECT_EQ(Leader.Sent, (Numbers{SIGUSR1, Queued, Queued}));
  EXPECT_TRUE(Second.Sent.empty() && Queue.isEmpty());
  siginfo_t Bare = {};
  Bare.si_signo = Queued;
  for (int Value : {1, 2, 0})
    EXPECT_EQ(Queue.takeRequeued(Bare).si_int, Value);
}

TEST_F(Signals, EachMemberGetsTheValueThatItGave) {
  Values.rememberQueued({10, 11, 12});
  defer(SIGUSR1, 10);
  Queue.deliver();
  for (const FakeMember *Next : All)
    EXPECT_EQ(enter(*Next, SIGUSR1), 10 + int(Next->Index));
  EXPECT_EQ(enter(Second, SIGUSR1), -1);
}

TEST_F(Signals, WaitForACallBeforeTheyInterruptALoop) {
  Clock::time_point Start = Now;
  defer(SIGINT);
  EXPECT_EQ(runWithoutCalls(), SignalQueue::Deliver);
  EXPECT_GE(Now - Start, 49ms);
  EXPECT_LE(Now - Start, 60ms);
}

TEST_F(Signals, NeverInterruptMembersAtUnlikePoints) {
  defer(SIGINT);
  EXPECT_EQ(runWithoutCalls(false), SignalQueue::Later);
}

TEST_F(Signals, GoBackToTheKernelIfBlocked) {
  Leader.Sets.Blocked = signalBit(SIGINT);
  defer(SIGINT);
  EXPECT_FALSE(Queue.canDeliver());
  EXPECT_EQ(runWithoutCalls(), SignalQueue::Requeue);
}

TEST_F(Signals, ALoopGetsTheTicksThatItMissed) {
  for (int Tick = 0; Tick != 3; ++Tick)
    defer(SIGALRM, 0, SI_KERNEL);
  while (runWithoutCalls() == SignalQueue::Deliver) {
    Queue.deliver();
    Queue.Pace.noteHandler();
    for (const FakeMember *Next : All)
      enter(*Next, SIGALRM);
    Queue.noteReturn(0, Now);
  }
  EXPECT_EQ(Third.Sent, Numbers(3, SIGALRM));
}

} // namespace
