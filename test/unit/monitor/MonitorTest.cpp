//===- MonitorTest.cpp - The table, and all that is derived from it -------===//

#include "runtime/monitor/local/fast/FastPath.h"
#include "runtime/monitor/lockstep/Cookies.h"
#include "runtime/monitor/os/Smaps.h"
#include "runtime/monitor/session/Options.h"
#include "runtime/monitor/trace/Filter.h"
#include "runtime/syscalls/Compare.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"
#include "runtime/syscalls/Shape.h"

#include <algorithm>
#include <cstring>
#include <gtest/gtest.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <random>
#include <sys/mman.h>

using namespace mvx::monitor;
using namespace mvx::syscalls;

namespace {

constexpr Abi Abis[] = {Abi::X86_64, Abi::I386};
using Random = std::mt19937_64;

/// A test must fail in the same way each time.
Random seeded(uint64_t Seed) { return Random(Seed); }

/// Memory full of noise, at an address of its own.
class FakeMemory : public Memory {
public:
  FakeMemory(Random &Next, size_t Size)
      : Base((1 + Next() % 1000) << 20), Bytes(Size, '\0') {
    for (char &Byte : Bytes)
      Byte = Next();
  }

  size_t read(Remote From, char *To, size_t Size) const override {
    uint64_t At = From.Value - Base;
    return At < Bytes.size() ? Bytes.copy(To, Size, At) : 0;
  }
  size_t write(Remote To, std::string_view New) override {
    uint64_t At = To.Value - Base;
    return At < Bytes.size() ? New.copy(&Bytes[At], Bytes.size() - At) : 0;
  }

  uint64_t Base;
  std::string Bytes;
};

/// A variant that calls readv or writev with parts of the given lengths.
struct VectorCall {
  VectorCall(Random &Next, Abi Which, const char *Name,
             const std::vector<size_t> &Lengths)
      : Space(Next, 1 << 19) {
    unsigned Word = wordSize(Which);
    Remote Entry{Space.Base}, Data{Space.Base + 256};
    for (size_t Length : Lengths) {
      Data = Data + Next() % 64;
      Space.storeNumber(Entry, Data.Value, Word);
      Space.storeNumber(Entry + Word, Length, Word);
      for (size_t I = 0; I != Length; ++I)
        Places.push_back(Data.Value + I - Space.Base);
      Entry = Entry + 2 * Word;
      Data = Data + Length;
    }
    // The upper half of an int's register, and unused registers, are noise.
    Made =
        decode(Which, findRow(Name)->number(Which),
               {Next() << 32 | 1, Space.Base, Lengths.size(), Next()}, Space);
  }

  FakeMemory Space;
  /// Where each byte of the data lies.
  std::vector<size_t> Places;
  Call Made;
};

std::vector<size_t> randomLengths(Random &Next) {
  std::vector<size_t> Lengths = {1 + Next() % 200000};
  for (unsigned More = Next() % 6; More; --More)
    Lengths.push_back(Next() % 3 * (Next() % 5000));
  return Lengths;
}

uint32_t runFilter(const std::vector<sock_filter> &Code,
                   const seccomp_data &Data) {
  uint32_t Value = 0;
  for (size_t At = 0;; ++At) {
    const sock_filter &Step = Code.at(At);
    if (Step.code == (BPF_RET | BPF_K))
      return Step.k;
    if (Step.code == (BPF_LD | BPF_W | BPF_ABS))
      std::memcpy(&Value, reinterpret_cast<const char *>(&Data) + Step.k, 4);
    else if (Step.code == (BPF_ALU | BPF_AND | BPF_K))
      Value &= Step.k;
    else if (Step.code == (BPF_JMP | BPF_JA))
      At += Step.k;
    else if (Step.code == (BPF_JMP | BPF_JGE | BPF_K))
      At += Value >= Step.k ? Step.jt : Step.jf;
    else
      At += Value == Step.k ? Step.jt : Step.jf;
  }
}

TEST(Table, EveryCallEndsWithARowForAllOtherArguments) {
  for (Abi Which : Abis) {
    std::map<int, bool> IsComplete;
    for (const Row &Entry : allRows()) {
      if (Entry.number(Which) == NoNumber)
        continue;
      bool &Complete = IsComplete[Entry.number(Which)];
      EXPECT_FALSE(Complete) << Entry.Name << " has a row that is never used";
      Complete = !Entry.Conditions[0].Mask;
    }
    for (auto [Number, Complete] : IsComplete)
      EXPECT_TRUE(Complete) << Number;
  }
}

TEST(Table, LengthsComeFromArgumentsThatCanHoldOne) {
  for (const Row &Entry : allRows())
    for (const Argument &Arg : Entry.Args) {
      Kind From = Entry.Args[Arg.From].What;
      if (Arg.Length == Count::Pointer)
        EXPECT_EQ(Entry.Args[Arg.From].Flow, Direction::InOut) << Entry.Name;
      else if (Arg.Length == Count::Argument || Arg.Length == Count::Result)
        EXPECT_TRUE(From == Kind::Int || From == Kind::Size) << Entry.Name;
    }
}

TEST(Table, ArgumentsFitInRegisters) {
  for (const Row &Entry : allRows()) {
    unsigned Registers = 0;
    for (const Argument &Arg : Entry.Args)
      Registers += (Arg.What != Kind::None) + (Arg.What == Kind::Wide);
    EXPECT_TRUE(Entry.number(Abi::I386) == NoNumber ||
                Registers <= MaxArguments)
        << Entry.Name;
  }
}

TEST(Filter, DecidesAsTheTableDoes) {
  Random Next = seeded(1);
  std::vector<sock_filter> Code = buildFilter(nullptr, std::nullopt);
  FastPath Agent(Lockstep::Strict, false, {});
  std::vector<sock_filter> Leaders = buildFilter(Agent.gates(), std::nullopt);
  for (Abi Which : Abis)
    for (const Row &Aim : allRows())
      for (int Round = 0; Round != 20; ++Round) {
        Arguments Values;
        for (uint64_t &Value : Values)
          Value = Next() >> Next() % 64;
        for (const Condition &Test : Aim.Conditions)
          Values[Test.Index] =
              ((Values[Test.Index] & ~Test.Mask) | Test.Value) ^
              (Next() % 2) << Next() % 64;
        seccomp_data Data = {Aim.number(Which), AUDIT_ARCH_X86_64, 0, {}};
        if (Which == Abi::I386) {
          Data.arch = AUDIT_ARCH_I386;
          for (uint64_t &Value : Values)
            Value = uint32_t(Value);
        }
        std::ranges::copy(Values, Data.args);

        const Row *Entry = findRow(Which, Data.nr, Values);
        uint32_t Expected = SECCOMP_RET_TRACE;
        if (Entry && Entry->How == Handling::Absent)
          Expected = SECCOMP_RET_ERRNO | ENOSYS;
        if (Entry && Entry->How == Handling::Private &&
            !(Entry->Traits & ~Fills))
          Expected = SECCOMP_RET_ALLOW;
        ASSERT_EQ(runFilter(Code, Data), Expected) << Aim.Name;
        ASSERT_EQ(runFilter(Leaders, Data), Expected) << Aim.Name;

        Data.instruction_pointer = Agent.gate(Which);
        ASSERT_EQ(runFilter(Code, Data), Expected) << Aim.Name;
        bool Passes = Entry && (Entry->isFrequent() ||
                                Entry == findRow("restart_syscall") ||
                                Entry == findRow("sched_yield"));
        ASSERT_EQ(runFilter(Leaders, Data) == SECCOMP_RET_ALLOW, Passes)
            << Aim.Name;
      }
  EXPECT_EQ(runFilter(Code, {12, AUDIT_ARCH_AARCH64, 0, {}}),
            SECCOMP_RET_KILL_PROCESS);
}

TEST(Filter, TakesBackAllThatALoaderMayDo) {
  Random Next = seeded(8);
  constexpr int FreeFd = 5;
  FastPath Agent(Lockstep::Strict, false, {});
  std::vector<sock_filter> Strict = buildFilter(Agent.gates(), std::nullopt),
                           First = buildFilter(Agent.gates(), FreeFd),
                           Second = buildReadingFilter(Agent.gates(), FreeFd);
  unsigned Freed = 0;
  for (Abi Which : Abis)
    for (const Row &Aim : allRows())
      for (int Round = 0; Round != 40; ++Round) {
        seccomp_data Data = {Aim.number(Which),
                             Which == Abi::I386 ? AUDIT_ARCH_I386
                                                : AUDIT_ARCH_X86_64,
                             Next() % 4 ? 0 : Agent.gate(Which),
                             {}};
        Arguments Values;
        for (uint64_t &Value : Values)
          Value = Next() % 2 ? FreeFd : Next() % 8;
        std::ranges::copy(Values, Data.args);

        // Of the kernel's actions, the lowest wins.
        uint32_t Early = runFilter(First, Data), Late = runFilter(Strict, Data);
        ASSERT_EQ(std::min(Early, runFilter(Second, Data)), Late) << Aim.Name;
        if (Early == Late)
          continue;
        ++Freed;
        const Row *Entry = findRow(Which, Data.nr, Values);
        ASSERT_TRUE(Entry && Entry->has(Alone) && !Entry->has(Opens))
            << Aim.Name;
        ASSERT_TRUE(std::ranges::count(Values, FreeFd)) << Aim.Name;
        ASSERT_FALSE(Entry->How == Handling::Map && (Values[2] & PROT_EXEC));
      }
  EXPECT_GT(Freed, 0U);
}

TEST(Filter, ChangesNothingOutsideTheLane) {
  Random Next = seeded(9);
  constexpr Range Lane = {0x5512'8000'0000, 0x5512'8040'0000};
  std::vector<sock_filter> Plain = buildFilter(nullptr, std::nullopt),
                           First = firstWithLane(Plain, Lane),
                           Later = laterWithLane(Plain, Lane),
                           Barrier = buildLaneBarrier(Lane);
  for (Abi Which : Abis)
    for (const Row &Aim : allRows())
      for (uint64_t Ip : {Lane.Start - 1, Lane.Start, Lane.End - 1, Lane.End,
                          Lane.Start ^ uint64_t(1) << Next() % 64}) {
        seccomp_data Data = {Aim.number(Which), archOf(Which).Audit, Ip, {}};
        for (auto &Value : Data.args)
          Value = Next() % 2 ? Next() % 4 : uint32_t(Next());
        uint32_t Usual = runFilter(Plain, Data);
        if (Which == Abi::X86_64 && Lane.contains(Ip)) {
          // Behind the barrier, no call passes that would not anyway.
          ASSERT_TRUE(Usual == SECCOMP_RET_ALLOW ||
                      runFilter(First, Data) != SECCOMP_RET_ALLOW ||
                      runFilter(Barrier, Data) == SECCOMP_RET_TRACE)
              << Aim.Name;
          continue;
        }
        ASSERT_EQ(runFilter(Later, Data), Usual) << Aim.Name;
        if (Aim.Name == std::string_view("mseal"))
          Usual = SECCOMP_RET_TRACE;
        ASSERT_EQ(runFilter(First, Data), Usual) << Aim.Name;
        ASSERT_EQ(runFilter(Barrier, Data), SECCOMP_RET_ALLOW) << Aim.Name;
      }
}

TEST(Compare, FindsTheOneByteThatDiffersAcrossAbis) {
  Random Next = seeded(2);
  for (int Round = 0; Round != 20; ++Round) {
    std::vector<size_t> Lengths = randomLengths(Next);
    VectorCall A(Next, Abis[Next() % 2], "writev", Lengths);
    VectorCall B(Next, Abis[Next() % 2], "writev", Lengths);
    for (size_t I = 0; I != A.Places.size(); ++I)
      B.Space.Bytes[B.Places[I]] = A.Space.Bytes[A.Places[I]];
    Record OfA = reduce(A.Made, A.Space), OfB = reduce(B.Made, B.Space);
    ASSERT_FALSE(compare(OfA, OfB));

    size_t Changed = Next() % B.Places.size();
    B.Space.Bytes[B.Places[Changed]] ^= 1;
    ASSERT_TRUE(compare(OfA, OfB));
    EXPECT_EQ(compare(OfA, OfB)->Offset, Changed);
  }
}

TEST(Outputs, CopiesWhatWasReadAndNothingElse) {
  Random Next = seeded(3);
  for (int Round = 0; Round != 20; ++Round) {
    std::vector<size_t> Lengths = randomLengths(Next);
    Abi Which = Abis[Round % 2];
    VectorCall A(Next, Which, "readv", Lengths),
        B(Next, Which, "readv", Lengths);
    size_t Result = Next() % (A.Places.size() + 1);
    std::string Expected = B.Space.Bytes;
    for (size_t I = 0; I != Result; ++I)
      Expected[B.Places[I]] = A.Space.Bytes[A.Places[I]];
    EXPECT_FALSE(
        deliver(gatherReply(A.Made, A.Space, Result), B.Made, B.Space));
    EXPECT_TRUE(B.Space.Bytes == Expected);
  }
}

TEST(Record, AnyCallOnNoiseEqualsItselfAndPrintsSafely) {
  Random Next = seeded(4);
  FakeMemory Space(Next, 1 << 12), Other(Next, 1 << 12);
  for (Abi Which : Abis)
    for (int Round = 0; Round != 5000; ++Round) {
      Arguments Values;
      for (uint64_t &Value : Values)
        Value = Next() % 2 ? Space.Base + Next() % 4200 : Next() >> Next() % 64;
      Call Made = decode(Which, Next() % 480, Values, Space);
      Record Reduced = reduce(Made, Space);
      ASSERT_FALSE(compare(Reduced, reduce(Made, Space)));
      for (char Byte : printCall(Reduced))
        ASSERT_TRUE(Byte >= ' ' && Byte <= '~') << callName(Reduced);
    }
}

TEST(Shape, IgnoresPaddingAndUnusedFields) {
  Shape Lock("hhllI", Abi::X86_64);
  std::string Bytes(Lock.size(), '\xff');
  Bytes.replace(0, 4, "\1\0\2\0", 4);
  EXPECT_EQ(Lock.values(Bytes), (std::vector<int64_t>{1, 2, -1, -1}));
  EXPECT_EQ(Shape("hhllI", Abi::I386).values(Bytes.substr(0, 16)),
            Lock.values(Bytes));
}

TEST(Cookies, FollowTheLatestValueInBoundedMemory) {
  Random Next = seeded(5);
  Cookies Known;
  std::map<int, uint64_t> Current;
  for (int Round = 0; Round != 5000; ++Round) {
    int Fd = Next() % 20;
    Current[Fd] = Next() % 100;
    Known.remember({3, Fd}, {Current[Fd], Current[Fd] + 1000});
    for (auto [Unused, Value] : Current)
      ASSERT_EQ(Known.translate(Value, 1), Value + 1000);
    ASSERT_LE(Known.size(), Current.size());
  }
}

TEST(Options, WordsSurviveQuoting) {
  Random Next = seeded(6);
  for (int Round = 0; Round != 500; ++Round) {
    std::vector<std::string> Words(Next() % 4);
    std::string Text;
    for (std::string &Word : Words) {
      Text += " \t\"";
      for (unsigned Size = Next() % 6; Size; --Size) {
        Word += "a \n'\"\\"[Next() % 6];
        if (Word.back() == '"' || Word.back() == '\\')
          Text += '\\';
        Text += Word.back();
      }
      Text += '"';
    }
    auto Split = splitWords(Text);
    ASSERT_TRUE(Split);
    EXPECT_EQ(*Split, Words);
  }
  EXPECT_FALSE(splitWords("'open"));
}

TEST(Options, EndAtTheProgram) {
  auto Parsed = parseOptions({"--timeout", "250ms", "run", "--trace"}, {});
  ASSERT_TRUE(Parsed);
  EXPECT_EQ(Parsed->Timeout, Seconds(0.25));
  EXPECT_FALSE(Parsed->Trace);
  EXPECT_EQ(Parsed->Rest, (std::vector<std::string>{"run", "--trace"}));
  EXPECT_FALSE(parseOptions({"--timeout=nan"}, {}));
}

TEST(Options, SetThePolicy) {
  auto Parsed = parseOptions({"--lockstep=isolated", "--on-alarm", "restart",
                              "--report=r.json", "--lockstep", "selective"},
                             {});
  ASSERT_TRUE(Parsed);
  EXPECT_EQ(Parsed->Mode, Lockstep::Selective);
  EXPECT_EQ(Parsed->OnAlarm, AlarmAction::Restart);
  EXPECT_TRUE(Parsed->ReportFile.starts_with('/'));
  EXPECT_TRUE(Parsed->ReportFile.ends_with("/r.json"));
}

TEST(Options, AllowProgramsByAbsolutePath) {
  auto Parsed = parseOptions(
      {"--allow-exec=all", "--allow-exec=/usr/../usr/", "--allow-exec", "env"},
      {});
  ASSERT_TRUE(Parsed);
  auto List = Parsed->AllowedPrograms.value_or(std::vector<std::string>());
  ASSERT_EQ(List.size(), 3U);
  EXPECT_EQ(List[0], "all");
  EXPECT_EQ(List[1], "/usr");
  EXPECT_TRUE(List[2].starts_with('/'));
}

TEST(Options, ForgetAllowedProgramsAtNone) {
  using List = std::vector<std::string>;
  EXPECT_EQ(parseOptions({}, {})->AllowedPrograms, std::nullopt);
  auto Base = parseOptions({"--allow-exec=all"}, {});
  EXPECT_EQ(parseOptions({"--allow-exec=none"}, *Base)->AllowedPrograms,
            List());
  EXPECT_EQ(parseOptions({"--allow-exec=none", "--allow-exec=/usr"}, *Base)
                ->AllowedPrograms,
            List{"/usr"});
}

TEST(Options, SuggestWhatWasMeant) {
  for (auto [Word, Ending] :
       {std::pair("--lokcstep=strict", "(did you mean --lockstep?)"),
        {"-report=x", "(did you mean --report?)"},
        {"--allow", "(did you mean --allow-exec?)"},
        {"--lockstep=isolate", "(did you mean isolated?)"},
        {"--on-alarm=Restart", "(did you mean restart?)"},
        {"--allow-exec=al", "not found on PATH (did you mean all?)"},
        {"--allow-exec=/no/such", "No such file or directory"},
        {"--on-alarm=ignore", "process or continue, not \"ignore\""},
        {"--frobnicate", "unknown option \"--frobnicate\""},
        {"--version=2", "takes no value"},
        {"--report=", "needs a value"}}) {
    auto Parsed = parseOptions({Word}, {});
    ASSERT_FALSE(Parsed) << Word;
    EXPECT_TRUE(Parsed.message().ends_with(Ending)) << Parsed.message();
  }
}

TEST(Smaps, AMappingGetsTheCountsOfOneWithItsNeighbours) {
  auto Page = [](int Number, const char *Access, int Dirty) {
    return std::to_string(Number) + "000-" + std::to_string(Number + 1) +
           "000 " + Access +
           " 00000000 00:00 0 \nShared_Dirty: " + std::to_string(Dirty) +
           " kB\n";
  };
  std::string Text = mvx::monitor::withUsageOf(
      Page(1, "r--p", 0) + Page(2, "rw-p", 4) + Page(3, "r--p", 0),
      Page(1, "rw-p", 0) + Page(2, "r--p", 0) + Page(3, "rw-p", 0) +
          Page(4, "r--p", 0));
  size_t Count = Text.find(" 4 kB");
  EXPECT_GT(Count, Text.find("3000-4000"));
  EXPECT_LT(Count, Text.find("4000-5000"));
}

} // namespace
