//===- WalkTest.cpp - The walks over a call's buffers, for every row ------===//
//
// The agent runs inside a variant and cannot allocate, so it has a walk of its
// own. These tests hold it to the monitor's answers, and hold replies to one
// form for all ABIs.
//
//===----------------------------------------------------------------------===//

#include "runtime/agent/Codec.h"
#include "runtime/monitor/local/fast/FastPath.h"
#include "runtime/syscalls/Compare.h"
#include "runtime/syscalls/Print.h"
#include "runtime/syscalls/Shape.h"

#include <gtest/gtest.h>
#include <random>
#include <sys/stat.h>

using namespace mvx;
using namespace mvx::syscalls;

namespace {

/// A variant at a random call of one row. The same seed gives the same call at
/// any Base, and one of the same structure in any ABI.
class Caller final : public Memory {
public:
  Caller(const Row &Entry, Abi Which, uint64_t Seed, uint64_t Base,
         bool HasControl = false)
      : Next(Seed), Which(Which), Word(wordSize(Which)), Base(Base),
        HasControl(HasControl) {
    Arguments Values;
    for (uint64_t &Value : Values)
      Value = 1 + Next() % 4;
    for (const Condition &Test : Entry.Conditions)
      Values[Test.Index] = (Values[Test.Index] & ~Test.Mask) | Test.Value;
    // Backwards, since a length comes after the buffer that it measures.
    for (unsigned I = MaxArguments; I--;)
      if (Entry.Args[I].isPointer() || Entry.Args[I].What == Kind::ResultCopy)
        Values[I] = Next() % 8 ? makePointer(Entry, I, Values) : 0;
    for (unsigned I = 0, Register = 0; Register < MaxArguments; ++I) {
      if (!Entry.Args[I].isPointer() && Entry.Args[I].What != Kind::ResultCopy)
        NumberRegisters.push_back(Register);
      Registers[Register++] = Values[I];
      Register += Entry.Args[I].What == Kind::Wide && Word == 4;
    }
    Number = Entry.number(Which);
  }

  Call call() const { return decode(Which, Number, Registers, *this); }
  Record record() const { return reduce(call(), *this); }

  /// Stands for the kernel, which may write whatever is not a pointer.
  void scribble() {
    for (size_t At : Contents)
      Bytes[At] = char(Next());
    for (size_t At : Lengths)
      storeNumber({Base + At}, Next() % 12, 4);
  }

  size_t read(Remote From, char *To, size_t Size) const override {
    uint64_t At = From.Value - Base;
    return At < Bytes.size() ? Bytes.copy(To, Size, At) : 0;
  }
  size_t write(Remote To, std::string_view New) override {
    uint64_t At = To.Value - Base;
    return At < Bytes.size() ? New.copy(&Bytes[At], Bytes.size() - At) : 0;
  }

  Arguments Registers = {};
  uint64_t Number;
  std::string Bytes;
  std::vector<unsigned> NumberRegisters;
  /// Where in Bytes there is data, a length that the kernel overwrites, and one
  /// that it only reads.
  std::vector<size_t> Contents, Lengths, Sizes;

private:
  uint64_t makeBytes(size_t Size) {
    std::mt19937 Noise(Next());
    uint64_t Start = Base + Bytes.size();
    // What follows a buffer shows whether a walk goes too far.
    for (size_t I = 0; I != Size + 8; ++I) {
      Contents.push_back(Bytes.size());
      Bytes += char(1 + Noise() % 255);
    }
    Bytes += '\0';
    return Start;
  }
  uint64_t makeWords(const std::vector<uint64_t> &Words) {
    uint64_t Start = Base + Bytes.size();
    for (uint64_t Value : Words)
      Bytes += arch::encode(Value, Word);
    return Start;
  }
  uint64_t makeVector(uint64_t Count) {
    std::vector<uint64_t> Words;
    for (uint64_t I = 0; I != Count; ++I) {
      uint64_t Size = Next() % 6;
      Words.insert(Words.end(), {makeBytes(Size), Size});
    }
    for (uint64_t I = 0; I != Count; ++I)
      Sizes.push_back(Bytes.size() + (2 * I + 1) * Word);
    return makeWords(Words);
  }
  /// Two entries, of one byte and of eight.
  Extent makeControl() {
    if (!HasControl)
      return {};
    uint64_t Start = makeWords({Word + 9});
    Bytes += "lvl1typ1a" + std::string(Word - 1, '\0');
    makeWords({Word + 16});
    Bytes += "lvl2typ2bcdefghi";
    return {{Start}, Base + Bytes.size() - Start};
  }
  uint64_t makeMessages(uint64_t Count) {
    std::vector<uint64_t> Words;
    for (uint64_t I = 0; I != Count; ++I) {
      uint64_t Name = Next() % 2 ? makeBytes(8) : 0, Parts = Next() % 4;
      Extent Control = makeControl();
      Words.insert(Words.end(), {Name, 8, makeVector(Parts), Parts,
                                 Control.Start.Value, Control.Size, 0, 0});
    }
    for (uint64_t I = 0; I != Count; ++I)
      for (unsigned Field : {1, 6, 7})
        Lengths.push_back(Bytes.size() + (8 * I + Field) * Word);
    return makeWords(Words);
  }
  uint64_t makePointer(const Row &Entry, unsigned Index,
                       const Arguments &Values) {
    const Argument &Arg = Entry.Args[Index];
    uint64_t Count = Arg.Length == Count::One ? 1 : Values[Arg.From];
    if (Arg.Length == Count::Pointer || Arg.Length == Count::Capabilities)
      Count = 12;
    if (Arg.Length == Count::Request)
      Count = 0;
    if (Arg.What == Kind::Vector)
      return makeVector(Count);
    if (Arg.What == Kind::Message || Arg.What == Kind::Messages)
      return makeMessages(Count);
    if (Arg.What == Kind::Indirect)
      return makeWords({4, makeBytes(32)});
    for (const Argument &Other : Entry.Args)
      if (Other.Length == Count::Pointer && Other.From == Index) {
        Lengths.push_back(Bytes.size());
        return makeWords({Next() % 12});
      }
    return makeBytes(Word + Count * Shape::get(Arg.Fields, Which).size());
  }

  std::mt19937_64 Next;
  Abi Which;
  unsigned Word;
  uint64_t Base;
  bool HasControl;
};

/// A Caller's memory, as the agent sees it.
struct OwnMemory {
  unsigned wordSize() const { return syscalls::wordSize(Which); }
  uint64_t load(uint64_t Address, unsigned Size) const {
    return Space.fetchNumber({Address}, Size);
  }
  void store(uint64_t Address, uint64_t Value, unsigned Size) {
    Space.storeNumber({Address}, Value, Size);
  }
  void read(uint64_t Address, char *To, size_t Size) const {
    Space.read({Address}, To, Size);
  }
  void write(uint64_t Address, const char *From, size_t Size) {
    Space.write({Address}, {From, Size});
  }
  bool equals(uint64_t Address, const char *Bytes, size_t Size) const {
    return Space.fetch({Address}, Size) == std::string_view(Bytes, Size);
  }
  uint64_t length(uint64_t Address, size_t Limit) const {
    return std::min(Space.fetch({Address}, Limit).find('\0'), Limit);
  }
  static bool isUsable(uint64_t, uint64_t) { return true; }

  Caller &Space;
  Abi Which;
};

/// Two variants whose leader's agent has posted the call that both are at.
struct Pair {
  Pair(const Row &Entry, Abi Which, uint64_t Seed,
       const agent::RuleIndex &Rules)
      : Leader(Entry, Which, Seed, 1 << 20),
        Follower(Entry, Which, Seed, 2 << 20), Ours{Leader, Which},
        Theirs{Follower, Which}, Rules(Rules),
        Applies(Rules[Rules.find(Leader.Number, Leader.Registers.data())]),
        Giver(Ours, Applies, Leader.Registers.data()),
        Taker(Theirs, Applies, Follower.Registers.data()) {}

  bool post() {
    return Applies.How != agent::Pace::Decline && Giver.measure() &&
           Giver.post(Posted, Stream.data());
  }
  bool agentAgrees() {
    return &Applies ==
               &Rules[Rules.find(Follower.Number, Follower.Registers.data())] &&
           Taker.matches(Posted, Stream.data());
  }
  bool monitorAgrees() const {
    return !compare(Leader.record(), Follower.record());
  }

  Caller Leader, Follower;
  OwnMemory Ours, Theirs;
  const agent::RuleIndex &Rules;
  const agent::Rule &Applies;
  agent::Codec<OwnMemory> Giver, Taker;
  agent::Entry Posted = {};
  std::string Stream = std::string(1 << 12, '\0');
};

template <typename Function> void forEachPostedCall(Function Check) {
  monitor::FastPath Agent(monitor::Lockstep::Strict, false, {});
  for (Abi Which : arch::Abis)
    for (const Row &Entry : allRows()) {
      if (!Entry.isFrequent() || Entry.number(Which) == NoNumber)
        continue;
      unsigned Posted = 0;
      for (uint64_t Seed = 0; Seed != 200 && Posted != 12; ++Seed) {
        Pair Both(Entry, Which, Seed, Agent.rules(Which));
        if (Both.Leader.call().Entry != &Entry || !Both.post())
          continue;
        ++Posted;
        SCOPED_TRACE(printCall(Both.Leader.record()));
        Check(Entry, Both);
      }
      EXPECT_GT(Posted, 0U) << Entry.Name;
    }
}

TEST(Walks, AgentAndMonitorFindTheSameDifferences) {
  forEachPostedCall([](const Row &Entry, Pair &Both) {
    ASSERT_TRUE(Both.agentAgrees() && Both.monitorAgrees());
    // The agent may decline a call that the monitor then accepts. It compares
    // all of a socket's address, and a length that has no buffer.
    bool MayDecline =
        Entry.find(Kind::SocketAddress) >= 0 || Entry.find(Kind::Message) >= 0;
    auto Check = [&](auto &Changed, uint64_t Bit) {
      Changed ^= Bit;
      bool Accepts = Both.agentAgrees();
      if (Accepts || !MayDecline)
        EXPECT_EQ(Accepts, Both.monitorAgrees())
            << printCall(Both.Follower.record());
      Changed ^= Bit;
    };
    Caller &Other = Both.Follower;
    for (const auto &Places : {Other.Contents, Other.Lengths, Other.Sizes})
      for (size_t At : Places)
        Check(Other.Bytes[At], 1);
    for (unsigned Register : Other.NumberRegisters)
      for (unsigned Bit = 0; Bit < 8 * Both.Ours.wordSize(); Bit += 12)
        Check(Other.Registers[Register], uint64_t(1) << Bit);
  });
}

TEST(Walks, AgentAndMonitorCopyTheSameOutputs) {
  for (int64_t Result : {-EAGAIN, 0, 1, 3, 40})
    forEachPostedCall([&](const Row &, Pair &Both) {
      ASSERT_TRUE(Both.agentAgrees());
      Caller Expected = Both.Follower;
      Both.Leader.scribble();
      ASSERT_FALSE(deliver(gatherReply(Both.Leader.call(), Both.Leader, Result),
                           Expected.call(), Expected));
      Both.Posted.Result = Result;
      uint32_t Size = Both.Giver.give(Both.Posted);
      EXPECT_EQ(Both.Taker.take(Both.Posted), Size);
      EXPECT_EQ(Both.Follower.Bytes, Expected.Bytes) << Result;
    });
}

/// All that a reply says, but for its padding.
std::string spell(const Reply &Answer) {
  std::string Text;
  for (const Output &Next : Answer.Outputs) {
    Text += testing::PrintToString(
        std::tuple(Next.Argument, int(Next.Part), Next.Message, Next.Numbers));
    std::string Bytes(Next.Data ? Next.Data->size() : 0, '\0');
    if (Next.Data)
      Next.Data->read(0, Bytes.data(), Bytes.size());
    Text += escape(Bytes);
  }
  return Text;
}

TEST(Replies, SurviveDeliveryToAWiderAbi) {
  for (const Row &Entry : allRows()) {
    std::string_view Request = Entry.Request ? Entry.Request : "";
    // A set of descriptors, and struct ifreq, end in spare bytes.
    if (Entry.How != Handling::Once || Entry.has(Packed) ||
        Entry.number(Abi::I386) == NoNumber ||
        Entry.number(Abi::X86_64) == NoNumber || Entry.find(Kind::Bits) >= 0 ||
        Request.starts_with("SIOC") || Request.starts_with("TUN"))
      continue;
    for (uint64_t Seed = 0; Seed != 8; ++Seed) {
      Caller From(Entry, Abi::I386, Seed, 1 << 20, true),
          To(Entry, Abi::X86_64, Seed, 2 << 20, true);
      if (From.call().Entry != &Entry || To.call().Entry != &Entry)
        continue;
      // Lengths stay, so that all that is gathered has room.
      From.Lengths.clear();
      From.scribble();
      Reply Answer = gatherReply(From.call(), From, 1);
      ASSERT_FALSE(deliver(Answer, To.call(), To)) << Entry.Name;
      EXPECT_EQ(spell(gatherReply(To.call(), To, 1)), spell(Answer))
          << callName(To.record());
    }
  }
}

TEST(Replies, StructuresLoseNoByteInTheirOwnAbi) {
  for (Abi Which : arch::Abis)
    for (const Row &Entry : allRows())
      for (const Argument &Arg : Entry.Args) {
        const Shape &Element = Shape::get(Arg.Fields, Which);
        std::string Bytes, Padding;
        for (unsigned I = 0; I != 2 * Element.size(); ++I)
          Bytes += char(I * 37 + 1);
        std::vector<int64_t> Values;
        Element.unpack(Bytes, Values, Padding);
        ASSERT_EQ(Element.pack(Values, Padding), Bytes) << Arg.Fields;
      }
}

TEST(Replies, StatIsLaidOutAnewForAnotherAbi) {
  struct stat Status = {};
  Status.st_nlink = 3;
  Status.st_mode = S_IFREG | 0644;
  Status.st_size = 77;
  std::vector<int64_t> Values;
  std::string Padding;
  const Shape &Wide = Shape::get("@stat", Abi::X86_64);
  ASSERT_EQ(Wide.size(), sizeof(Status));
  Wide.unpack(monitor::bytesOf(Status), Values, Padding);
  std::string Narrow = Shape::get("@stat", Abi::I386).pack(Values, Padding);
  EXPECT_EQ(Narrow.size(), 64U);
  EXPECT_EQ(loadUnsigned(Narrow, 8, 2), Status.st_mode);
  EXPECT_EQ(loadUnsigned(Narrow, 10, 2), 3U);
  EXPECT_EQ(loadUnsigned(Narrow, 20, 4), 77U);
}

} // namespace
