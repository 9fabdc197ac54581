//===- LinkTest.cpp - The reader of a link, and a deputy's fence ----------===//

#include "runtime/deputy/Fence.h"
#include "runtime/monitor/link/Messages.h"

#include <gtest/gtest.h>
#include <random>
#include <sched.h>

using namespace mvx;
using namespace mvx::monitor::link;

namespace {

constexpr Notice<uint32_t, Strings, Bytes> Sample{7};

/// Writes down each message that it accepts.
struct Listener : Channel {
  Listener() {
    on(Sample, [this](uint32_t Number, const Strings &List, Bytes Rest) {
      std::string &Text = Heard.emplace_back(std::to_string(Number));
      for (const std::string &Next : List)
        Text += Next;
      Text += Rest;
    });
  }

  std::optional<std::string> feed(std::string_view Stream,
                                  std::mt19937 &Random) {
    std::optional<std::string> Fault;
    for (size_t At = 0, Size = 0; At < Stream.size(); At += Size)
      Fault = receive(Stream.substr(At, Size = 1 + Random() % 40));
    return Fault;
  }

  Strings Heard;
};

std::string noise(std::mt19937 &Random, size_t Most) {
  std::string Text(Random() % Most, '\0');
  for (char &Byte : Text)
    Byte = char(Random() % 3 ? Random() % 4 : Random());
  return Text;
}

TEST(Link, DamageLetsOnlyWhatCameBeforeItThrough) {
  for (unsigned Seed = 0; Seed != 3000; ++Seed) {
    std::mt19937 Random(Seed);
    Channel Sender;
    for (uint32_t Number = 0; Number != 6; ++Number)
      Sender.send(Sample, Number, Strings(Random() % 3, noise(Random, 9)),
                  noise(Random, 60));
    Listener Whole, Hurt;
    ASSERT_FALSE(Whole.feed(Sender.Output, Random));
    ASSERT_EQ(Whole.Heard.size(), 6U);

    std::string Stream = Sender.Output;
    size_t At = Random() % (Stream.size() - 1);
    if (Seed % 3 == 0)
      Stream[At] = char(Stream[At] ^ 1 << Random() % 8);
    else if (Seed % 3 == 1)
      Stream.erase(At, 1);
    else
      Stream.insert(At, Sender.Output.substr(0, 1 + Random() % 99));
    EXPECT_TRUE(Hurt.feed(Stream, Random) || Hurt.isInsideMessage()) << Seed;
    Whole.Heard.resize(std::min(Whole.Heard.size(), Hurt.Heard.size()));
    EXPECT_EQ(Hurt.Heard, Whole.Heard) << Seed;
  }
}

/// With right checksums, random bodies reach the reader of fields.
TEST(Link, BodiesAreTakenOnlyIfTheyAreExact) {
  unsigned Taken = 0;
  for (unsigned Seed = 0; Seed != 20'000; ++Seed) {
    std::mt19937 Random(Seed);
    std::array<uint32_t, 5> Words = {};
    for (uint32_t &Word : Words)
      Word = Random() % 8 ? Random() % 3 * (Random() % 5) : Random();
    Channel Sender;
    Sender.send(Notice<decltype(Words)>{Sample.Kind}, Words);

    Channel Receiver, Again;
    Receiver.on(Sample,
                [&](const auto &...All) { Again.send(Sample, All...); });
    bool IsTaken = !Receiver.receive(Sender.Output);
    EXPECT_EQ(Again.Output, IsTaken ? Sender.Output : "") << Seed;
    Taken += IsTaken;
  }
  EXPECT_GT(Taken, 100U);
}

TEST(Link, ASizeIsRefusedBeforeItsBodyComes) {
  Channel::Header Head{MaxBodySize + 1, Sample.Kind, 0, 0};
  EXPECT_EQ(Listener().receive(monitor::bytesOf(Head)), "an oversized message");
}

TEST(Fence, LetsNoCallReachTheHost) {
  for (arch::Abi Which : arch::AllAbis) {
    auto Allows = [&](const char *Name, uint64_t First = 0) {
      return deputy::mayExecute(
          {Which, uint64_t(numberOf(Which, Name)), {First}},
          [] { return std::string("/bin/sh"); });
    };
    for (const char *Name :
         {"openat", "unlinkat", "socket", "connect", "kill", "tgkill", "ptrace",
          "execve", "execveat", "ioctl", "mount", "process_vm_writev", "shmget",
          "io_uring_setup", "clone3"})
      EXPECT_FALSE(Allows(Name)) << Name;
    EXPECT_FALSE(Allows("clone", CLONE_UNTRACED));
    EXPECT_TRUE(Allows("clone", CLONE_VM) && Allows("munmap"));
  }
}

} // namespace
