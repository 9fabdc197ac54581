//===- MeetingTest.cpp - Verdicts and patience ----------------------------===//

#include "runtime/monitor/lockstep/Meeting.h"
#include "runtime/monitor/lockstep/Patience.h"
#include "test/unit/monitor/FakeMember.h"

#include <csignal>
#include <random>

using namespace mvx::monitor;
using namespace std::chrono_literals;
using mvx::syscalls::findRow;

namespace {

constexpr uint64_t Here = FakeMember::Here;
using Indices = std::vector<unsigned>;

struct Meetings : ThreeMembers {
  void allWrite(const std::string &Text = "hello") {
    for (FakeMember *Next : All)
      Next->call("write", {1, Here, Text.size()}, Text);
  }
  Verdict::KindType verdict() const { return Table.judge(false).Kind; }
  void expectBlame(Incident::KindType Kind, unsigned Who) const {
    EXPECT_EQ(Table.blame().Kind, Kind);
    EXPECT_EQ(Table.blame().Who, Who);
  }

  Meeting Table{Roll};
};

TEST_F(Meetings, AgreeWhateverTheAddressesAndWordSizes) {
  Third.Abi = mvx::syscalls::Abi::I386;
  allWrite();
  EXPECT_EQ(verdict(), Verdict::Agreed);
}

TEST_F(Meetings, AnyOneByteIsADivergence) {
  std::seed_seq Seed{1};
  std::mt19937 Random(Seed);
  for (int Round = 0; Round != 100; ++Round) {
    size_t Size = 1 + Random() % 5000;
    allWrite(std::string(Size, 'x'));
    FakeMember &Odd = *All[Random() % 3];
    Odd.Bytes[Random() % Size] = 'y';
    ASSERT_EQ(verdict(), Verdict::Alarm);
    expectBlame(Incident::Divergence, Odd.isLeader() ? 1 : Odd.Index);
  }
}

TEST_F(Meetings, OtherCallsInstructionsAndInterfacesDiverge) {
  allWrite();
  Second.call("close", {1});
  EXPECT_EQ(verdict(), Verdict::Alarm);
  allWrite();
  Second.Asked.Kind = Request::Counter;
  EXPECT_EQ(verdict(), Verdict::Alarm);
  allWrite();
  Third.Asked.IsForeign = true;
  EXPECT_EQ(verdict(), Verdict::Alarm);
  expectBlame(Incident::Divergence, 2);
}

TEST_F(Meetings, NothingIsDecidedWithoutALateMember) {
  allWrite();
  Third.Asked.Kind = Request::None;
  EXPECT_EQ(verdict(), Verdict::Wait);
  expectBlame(Incident::Timeout, 2);
}

TEST_F(Meetings, ADifferenceOutweighsALateMember) {
  Leader.call("getuid");
  Third.call("getgid");
  expectBlame(Incident::Divergence, 2);
}

TEST_F(Meetings, AReportOutweighsAgreementAndCrashes) {
  allWrite();
  Third.IsReporting = true;
  EXPECT_EQ(verdict(), Verdict::Alarm);
  Leader.crash({SIGSEGV});
  expectBlame(Incident::Sanitizer, 2);
}

TEST_F(Meetings, NobodyActsWhileAnotherThreadFails) {
  allWrite();
  EXPECT_EQ(Table.judge(true).Kind, Verdict::Wait);
}

TEST_F(Meetings, OnlyCrashesThatAreAlikeEndTheProcess) {
  for (FakeMember *Next : All)
    Next->crash({SIGSEGV, Crash::Access, "parse"});
  Second.Asked.Fatal.Place = "";
  EXPECT_EQ(Table.judge(true).Kind, Verdict::End);
  for (const Crash &Other :
       {Crash{SIGBUS, Crash::Access, "parse"}, Crash{SIGSEGV, Crash::Jump},
        Crash{SIGSEGV, Crash::Access, "print"}}) {
    Third.crash(Other);
    EXPECT_EQ(Table.judge(true).Kind, Verdict::Alarm);
  }
  allWrite();
  Second.crash({SIGSEGV});
  EXPECT_EQ(Table.judge(true).Kind, Verdict::Alarm);
  expectBlame(Incident::Crash, 1);
}

TEST_F(Meetings, AnIncidentalCallIsMadeAlone) {
  allWrite();
  Second.call("getuid");
  Second.Asked.Need = Request::Incidental;
  EXPECT_EQ(verdict(), Verdict::SendOn);
  EXPECT_EQ(Table.judge(false).Who, Indices{1});
  Second.Asked.Need = Request::ForName;
  EXPECT_EQ(verdict(), Verdict::Alarm);
  Table.noteEntropy();
  EXPECT_EQ(verdict(), Verdict::SendOn);
}

TEST_F(Meetings, OnlyAnInventedNameMayDiffer) {
  auto Make = [&](const char *Others) {
    for (FakeMember *Next : All) {
      Next->call("mkdir", {Here, 0700}, Next == &Third ? Others : "/t/aB3.d");
      Next->Asked.MakesName = true;
    }
    return verdict();
  };
  EXPECT_EQ(Make("/t/x9Z.d"), Verdict::Alarm);
  Table.noteResult(*findRow("getrandom"), 8);
  EXPECT_EQ(Make("/t/x9Z.d"), Verdict::Rename);
  EXPECT_EQ(Table.judge(false).Who, Indices{2});
  EXPECT_EQ(Make("/t/x9Z.e"), Verdict::Alarm);
  EXPECT_EQ(Make("/t/../.d"), Verdict::Alarm);
  Table.noteResult(*findRow("mkdir"), 0);
  EXPECT_EQ(Make("/t/x9Z.d"), Verdict::Alarm);
}

TEST_F(Meetings, FollowersGetTheLeadersOutputOrAreBlamed) {
  for (FakeMember *Next : All)
    Next->call("read", {0, Here, 5}, ".....");
  Leader.Bytes.replace(0, 5, "abcde");
  mvx::syscalls::Reply Answer = gatherReply(Leader.Made, Leader, 3);
  EXPECT_FALSE(Table.share(Answer));
  EXPECT_EQ(Third.Bytes.substr(0, 5), "abc..");

  Third.IsReadOnly = true;
  Blame Why = Table.share(Answer).value_or(Blame{});
  EXPECT_EQ(std::tuple(Why.Kind, Why.Who, Why.Argument),
            std::tuple(Incident::BadOutput, 2, 1));
  Third.IsDying = true;
  EXPECT_FALSE(Table.share(Answer));
}

TEST_F(Meetings, ADyingMemberIsNoDivergence) {
  allWrite();
  Second.Bytes.clear();
  Second.IsDying = true;
  EXPECT_EQ(verdict(), Verdict::Wait);
  EXPECT_EQ(Table.judgeLoss(0s).Kind, Verdict::Wait);
}

TEST_F(Meetings, OnlyTheLeadersDeathIsTheProgramsOwn) {
  Second.Ending = SIGKILL;
  EXPECT_EQ(Table.judgeLoss(0s).Kind, Verdict::Alarm);
  expectBlame(Incident::Killed, 1);
  Leader.Ending = SIGKILL;
  EXPECT_EQ(Table.judgeLoss(0s).Kind, Verdict::End);
}

TEST_F(Meetings, TheHostsFilterGetsTimeToKillTheLeaderToo) {
  Second.Ending = SIGSYS;
  EXPECT_EQ(Table.judgeLoss(0s).Kind, Verdict::Wait);
  EXPECT_EQ(Table.judgeLoss(2s).Kind, Verdict::Alarm);
}

struct Waiting : ThreeMembers {
  /// The leader takes Lead to arrive. Returns how many seconds it then waits,
  /// while the others use this share of a processor.
  double wait(std::optional<Seconds> Timeout, Clock::duration Lead,
              double Share = 1) {
    Patience Limit(Roll, Timeout);
    Limit.noteDeparture(Now);
    Limit.noteArrival(Now += Lead, {});
    do {
      Seconds Step = Limit.deadline() - Now;
      Second.Used = Third.Used += Step * Share;
      Limit.count(Now = Limit.deadline());
      Limit.lookForStandstill(&Member::isAsleep);
    } while (!Limit.isExhausted() && Limit.waited() < 1000s);
    return Limit.waited().count();
  }
};

TEST_F(Waiting, GrowsWithTheLeadUnlessItIsGiven) {
  Leader.call("getuid");
  EXPECT_NEAR(wait(std::nullopt, 0s), 30, 0.2);
  EXPECT_NEAR(wait(std::nullopt, 2s), 90, 0.2);
  EXPECT_NEAR(wait(3s, 2s), 3, 0.2);
  EXPECT_GE(wait(0s, 0s), 1000);
}

TEST_F(Waiting, EndsSoonIfAllLateMembersStandStill) {
  Leader.call("getuid");
  Second.IsAsleep = true;
  EXPECT_NEAR(wait(std::nullopt, 0s, 0), 30, 0.2);
  Third.IsAsleep = true;
  EXPECT_LT(wait(std::nullopt, 2s, 0), 0.7);
  EXPECT_NEAR(wait(std::nullopt, 0s, 0.5), 30, 0.2);
  EXPECT_NEAR(wait(3s, 0s, 0), 3, 0.2);
}

TEST_F(Waiting, AfterAnErrorCountsTheOthersOwnTime) {
  Leader.crash({SIGSEGV});
  EXPECT_NEAR(wait(std::nullopt, 0s), 1, 0.3);
  EXPECT_NEAR(wait(std::nullopt, 0s, 0.1), 10, 0.3);
  Second.IsAsleep = Third.IsAsleep = true;
  EXPECT_NEAR(wait(std::nullopt, 0s, 0), 1, 0.3);
}

TEST_F(Waiting, ForgivesAFrozenMachineAndRewardsProgress) {
  Patience Limit(Roll, 1s);
  Limit.noteArrival(Now, {});
  Limit.count(Now += 1h);
  EXPECT_FALSE(Limit.isExhausted());
  Limit.count(Now += 1h);
  EXPECT_TRUE(Limit.isExhausted());
  Limit.renew();
  EXPECT_FALSE(Limit.isExhausted());
}

} // namespace
