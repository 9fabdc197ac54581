//===- EvidenceTest.cpp - Unwinding, and what differences look like -------===//

#include "runtime/monitor/os/UnwindTable.h"
#include "runtime/monitor/report/Resemblance.h"

#include <charconv>
#include <gtest/gtest.h>
#include <random>

using namespace mvx;
using namespace mvx::monitor;
using namespace std::string_literals;
using arch::encode;

namespace {

/// Each word holds its own address plus one, except in the first page.
struct CountingMemory final : arch::Memory {
  size_t read(arch::Remote From, char *To, size_t Size) const override {
    return From.Value < PageSize ? 0 : encode(From.Value + 1, 8).copy(To, Size);
  }
  size_t write(arch::Remote, std::string_view) override { return 0; }
};

constexpr uint64_t Code = 0x1000, Sp = 0x7000;

/// The .eh_frame of one function at Code. On entry the frame's base is 8 above
/// %rsp, and the return address 8 below that.
std::string tableWith(const std::string &Instructions) {
  std::string Common = "\0\0\0\0\1zR\0\1\x78\x10\1\3\x0c\7\x08\x90\1"s;
  std::string Function = encode(Common.size() + 8, 4) + encode(Code, 4) +
                         encode(0x100, 4) + '\0' + Instructions;
  return encode(Common.size(), 4) + Common + encode(Function.size(), 4) +
         Function;
}

struct Unwinding : testing::Test {
  UnwindTable::Outcome step(const std::string &Table, uint64_t Offset) {
    Frame.Values = {};
    Frame.Values.rsp = Sp;
    return UnwindTable(Table, 0, 8).step(Code + Offset, Frame);
  }

  CountingMemory Stack;
  FrameState Frame{arch::ForX86_64, Stack, {}};
};

TEST_F(Unwinding, TakesTheRulesOfItsInstruction) {
  // One byte pushes %rbx. An epilogue at 5 pops it, and 6 is not on its path.
  std::string Table =
      tableWith("\x41\x0e\x10\x83\2\x44\x0a\x0e\x08\xc3\x41\x0b");
  for (auto [Offset, Pushed] :
       {std::pair(0, 0), {1, 8}, {4, 8}, {5, 0}, {6, 8}, {0xff, 8}}) {
    ASSERT_EQ(step(Table, Offset), UnwindTable::Called) << Offset;
    EXPECT_EQ(Frame.Values.rsp, Sp + Pushed + 8) << Offset;
    EXPECT_EQ(Frame.Values.rip, Sp + Pushed + 1) << Offset;
    EXPECT_EQ(Frame.Values.rbx, Pushed ? Sp + 1 : 0) << Offset;
  }
  EXPECT_EQ(step(Table, 0x100), UnwindTable::Lost);
  EXPECT_EQ(step(tableWith("\7\x10"), 0), UnwindTable::Outermost);
}

TEST_F(Unwinding, FollowsANegatedUpwardFrame) {
  // The base is -(%rsp - 64), and the other rules negate it again.
  std::string Table = tableWith("\x0f\3\x77\x40\x1f"
                                "\x16\7\1\x1f"
                                "\x10\x10\3\x23\x08\x1f");
  ASSERT_EQ(step(Table, 0), UnwindTable::Called);
  EXPECT_EQ(Frame.Values.rsp, Sp - 64);
  EXPECT_EQ(Frame.Values.rip, Sp - 64 - 8 + 1);
}

TEST_F(Unwinding, ChangesNothingIfItIsLost) {
  std::mt19937 Random(1); // NOLINT(bugprone-random-generator-seed)
  unsigned Lost = 0, Found = 0;
  for (unsigned Round = 0; Round != 20000; ++Round) {
    std::string Table = tableWith("\x41\x0e\x10\x0a\x0f\3\x77\x40\x06\x83\2");
    for (unsigned Count = 1 + Random() % 3; Count; --Count)
      Table[Random() % Table.size()] = char(Random());
    Table.resize(Table.size() - (Round % 8 ? 0 : Random() % Table.size()));
    bool IsLost = step(Table, 4) == UnwindTable::Lost;
    ++(IsLost ? Lost : Found);
    ASSERT_TRUE(!IsLost || (Frame.Values.rsp == Sp && !Frame.Values.rip));
  }
  EXPECT_GT(std::min(Lost, Found), 1000U);
}

struct Resemblance : testing::Test {
  /// Two variants' bytes. Each variant has a megabyte at its address in Heaps.
  std::vector<Specimen> specimens(const std::string &A, const std::string &B) {
    size_t Offset = std::ranges::mismatch(A, B).in1 - A.begin();
    std::vector<Specimen> All = {{{0, A, Offset}, {{}}, WordSize},
                                 {{1, B, Offset}, {{}}, WordSize}};
    for (unsigned I : {0, 1}) {
      All[I].Mappings[0].Start = Heaps[I];
      All[I].Mappings[0].End = Heaps[I] + (1 << 20);
    }
    return All;
  }
  template <typename Function>
  std::optional<AddressForm> formOf(Function Print) {
    uint64_t Offset = Random() % (1 << 19);
    return findAddress(
        specimens(Print(Heaps[0] + Offset), Print(Heaps[1] + Offset + 8)));
  }
  static std::string digits(uint64_t Value, unsigned Base) {
    char Text[64];
    return {Text, std::to_chars(Text, std::end(Text), Value, Base).ptr};
  }

  std::mt19937_64 Random{1}; // NOLINT(bugprone-random-generator-seed)
  std::array<uint64_t, 2> Heaps = {0x55d0'1230'0000, 0x7f31'9ab0'0000};
  unsigned WordSize = 8;
};

TEST_F(Resemblance, FindsAnAddressInEveryBase) {
  for (unsigned Base = 2; Base <= 36; ++Base) {
    auto Form = formOf(
        [&](uint64_t Value) { return "key1" + digits(Value, Base) + "1;"; });
    ASSERT_TRUE(Form && Form->IsSure) << Base;
    EXPECT_EQ(Form->Base, Base);
  }
}

TEST_F(Resemblance, FindsAWordAnywhereAndInEitherOrder) {
  for (unsigned Before = 0; Before != 9; ++Before)
    for (bool IsSwapped : {false, true}) {
      auto Form = formOf([&](uint64_t Value) {
        return std::string(Before, '\1') +
               encode(IsSwapped ? __builtin_bswap64(Value) : Value, 8);
      });
      EXPECT_TRUE(Form && Form->IsSure && !Form->Base) << Before;
    }
}

TEST_F(Resemblance, FindsAnAddressThatWasPrintedAsAnInt) {
  auto AsInt = [](uint64_t Value) { return std::to_string(int(Value)); };
  auto Form = formOf(AsInt);
  EXPECT_TRUE(Form && Form->IsSure && Form->IsCut);
  WordSize = 4;
  Heaps = {0x5660'0000, 0xf7a0'0000};
  Form = formOf(AsInt);
  EXPECT_TRUE(Form && Form->IsSure && !Form->IsCut);
}

TEST_F(Resemblance, TakesNoRandomNumberForAnAddress) {
  for (unsigned Round = 0; Round != 500; ++Round) {
    EXPECT_FALSE(formOf([&](uint64_t) { return digits(Random(), 16); }));
    EXPECT_FALSE(formOf([&](uint64_t) { return digits(Random(), 10); }));
    EXPECT_FALSE(formOf([&](uint64_t) { return encode(Random(), 8); }));
  }
}

TEST_F(Resemblance, IsUnsureOfASumThatLiesInEachExecutable) {
  Heaps = {0x20'0000, 0x20'0000};
  auto Form = formOf([](uint64_t Value) { return digits(Value, 10); });
  EXPECT_TRUE(Form && !Form->IsSure);
  EXPECT_FALSE(formOf([](uint64_t Value) { return digits(Value, 23); }));
  Form = formOf([](uint64_t Value) { return "0x" + digits(Value, 16); });
  EXPECT_TRUE(Form && Form->IsSure);
}

TEST_F(Resemblance, TellsLeftoversFromTextAndNoise) {
  EXPECT_EQ(findLeftovers(specimens("a\0\0\0"s, "a\xbe\xbe\xbe")),
            Leftovers::Filled);
  EXPECT_EQ(findLeftovers(specimens("a\0\3\0"s, "a\0\4\0"s)),
            Leftovers::Possible);
  EXPECT_EQ(findLeftovers(specimens("total 1\n", "total 2\n")),
            Leftovers::None);
  EXPECT_EQ(findLeftovers(specimens("\x91\x07\xe2", "\x13\xc8\x5a")),
            Leftovers::None);
}

} // namespace
