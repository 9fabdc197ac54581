//===- AgentTest.cpp - The agent's rules, codec and table of events -------===//

#include "runtime/agent/Codec.h"
#include "runtime/monitor/local/fast/FastPath.h"

#include <cstring>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <random>
#include <sys/uio.h>

using namespace mvx::agent;
using namespace mvx::monitor;
using namespace mvx::syscalls;

namespace {

struct LocalMemory {
  static char *at(uint64_t Address) {
    return reinterpret_cast<char *>(Address);
  }
  static unsigned wordSize() { return sizeof(long); }
  static unsigned eventDataOffset() { return EventDataOffset; }
  static uint64_t load(uint64_t Address, unsigned Size) {
    uint64_t Value = 0;
    std::memcpy(&Value, at(Address), Size);
    return Value;
  }
  static void store(uint64_t Address, uint64_t Value, unsigned Size) {
    std::memcpy(at(Address), &Value, Size);
  }
  static void read(uint64_t Address, char *To, size_t Size) {
    std::memcpy(To, at(Address), Size);
  }
  static void write(uint64_t Address, const char *From, size_t Size) {
    std::memcpy(at(Address), From, Size);
  }
  static bool equals(uint64_t Address, const char *Bytes, size_t Size) {
    return std::memcmp(at(Address), Bytes, Size) == 0;
  }
  static uint64_t length(uint64_t Address, size_t Limit) {
    return strnlen(at(Address), Limit);
  }
  static bool isUsable(uint64_t, uint64_t) { return true; }
};

uint64_t addressOf(const void *Pointer) {
  return reinterpret_cast<uint64_t>(Pointer);
}

Pace paceOf(Lockstep Mode, Abi Which, const char *Name, Arguments Args = {}) {
  FastPath Agent(Mode, false, {});
  const RuleIndex &Rules = Agent.rules(Which);
  return Rules[Rules.find(findRow(Name, Args)->number(Which), Args.data())].How;
}

TEST(Agent, EveryRecordLockIsNoticed) {
  for (uint64_t Command : {F_SETLK, F_SETLKW})
    EXPECT_TRUE(findRow("fcntl", {0, Command})->has(Locks));
  for (uint64_t Command : {F_SETLK, F_SETLKW, 13, 14})
    EXPECT_TRUE(findRow("fcntl64", {0, Command})->has(Locks));
}

TEST(Agent, OutputWaitsAndSensitiveCallsAreDeclined) {
  for (Abi Which : {Abi::X86_64, Abi::I386})
    for (Lockstep Mode : {Lockstep::Strict, Lockstep::Selective}) {
      for (const char *Name : {"write", "sendmsg", "sendfile"})
        EXPECT_EQ(paceOf(Mode, Which, Name), Pace::Wait) << Name;
      for (const char *Name : {"execve", "mprotect", "setuid", "bind",
                               "connect", "clone", "kill", "unlink"})
        EXPECT_EQ(paceOf(Mode, Which, Name), Pace::Decline) << Name;
      for (uint64_t Flags : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC, O_TMPFILE})
        EXPECT_EQ(paceOf(Mode, Which, "openat", {0, 0, Flags}), Pace::Decline);
      EXPECT_EQ(paceOf(Mode, Which, "close"), Pace::RunAheadIfPrivate);
      bool IsStrict = Mode == Lockstep::Strict;
      EXPECT_EQ(paceOf(Mode, Which, "read"),
                IsStrict ? Pace::RunAheadIfPrivate : Pace::RunAhead);
      EXPECT_EQ(paceOf(Mode, Which, "recvmsg"),
                IsStrict ? Pace::Wait : Pace::RunAhead);
    }
}

TEST(Agent, VectorsAreComparedAndCopiedWhole) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed)
  std::mt19937 Next(1);
  FastPath Agent(Lockstep::Strict, false, {});
  const RuleIndex &Rules = Agent.rules(Abi::X86_64);
  LocalMemory Own;
  std::string Stream(MaxCallSize, '\0');
  for (int Round = 0; Round != 200; ++Round) {
    std::string Ours(1 + Next() % 3000, '\0'), Theirs(Ours.size(), '\0');
    for (char &Byte : Ours)
      Byte = char(Next());
    std::vector<iovec> OurParts, TheirParts;
    for (size_t At = 0, Size; At != Ours.size(); At += Size) {
      Size = std::min<size_t>(Next() % 500, Ours.size() - At);
      OurParts.push_back({&Ours[At], Size});
      TheirParts.push_back({&Theirs[At], Size});
    }
    Arguments A = {1, addressOf(OurParts.data()), OurParts.size()};
    Arguments B = {1, addressOf(TheirParts.data()), TheirParts.size()};
    auto Agree = [&](const char *Name, int64_t Result) {
      const Rule &Applies =
          Rules[Rules.find(findRow(Name)->number(Abi::X86_64), A.data())];
      Codec Leader(Own, Applies, A.data()), Follower(Own, Applies, B.data());
      Entry Call = {};
      Call.Result = Result;
      return Leader.measure() && Leader.post(Call, Stream.data()) &&
             Follower.matches(Call, Stream.data()) &&
             Leader.give(Call) == Follower.take(Call);
    };

    size_t Count = Next() % Ours.size();
    ASSERT_TRUE(Agree("readv", Count));
    ASSERT_EQ(Theirs,
              Ours.substr(0, Count) + std::string(Ours.size() - Count, 0));
    Theirs.replace(0, Ours.size(), Ours);
    ASSERT_TRUE(Agree("writev", Count));
    Theirs[Count] ^= 1 << Next() % 8;
    ASSERT_FALSE(Agree("writev", Count));
  }
}

TEST(Agent, KeysGiveBackTheLatestDataAndTheOneBefore) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed)
  std::mt19937_64 Next(2);
  LocalMemory Own;
  std::vector<char> Buckets(size_t(bucketCount(false)) * BucketSize);
  EventTable Table(Own, addressOf(Buckets.data()));
  auto Translate = [&](uint64_t Key) {
    char Event[EventSize] = {};
    Own.store(addressOf(Event) + EventDataOffset, Key, 8);
    Table.translate(addressOf(Event), 1);
    return Own.load(addressOf(Event) + EventDataOffset, 8);
  };
  std::map<std::pair<int, int>, std::pair<uint64_t, uint64_t>> Latest;
  for (int Round = 0; Round != 5000; ++Round) {
    int Epoll = Next() % 3, Fd = Next() % 50 + Next() % 3 * 40503;
    uint64_t Data = Next() >> 17;
    bool IsKnown = Latest.contains({Epoll, Fd});
    ASSERT_EQ(Table.choose(Epoll, Fd, Data, false) != 0, IsKnown);
    uint64_t Key = Table.choose(Epoll, Fd, Data, true);
    Table.set(Key, Data);
    Table.confirm(Key);
    auto [OldKey, OldData] = std::exchange(Latest[{Epoll, Fd}], {Key, Data});
    ASSERT_EQ(Translate(OldKey), OldData);
    ASSERT_EQ(Translate(Data), Data);
  }
  for (const auto &[Pair, Registered] : Latest)
    EXPECT_EQ(Translate(Registered.first), Registered.second);
}

} // namespace
