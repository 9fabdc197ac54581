//===- AtomicTest.cpp - Atomic instructions against the processor ---------===//

#include "runtime/arch/x86/Atomic.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <random>
#include <sys/mman.h>

using namespace mvx::arch;
using namespace std::literals;

namespace {

constexpr size_t PageSize = 4096;
constexpr uint64_t ArithmeticFlags = 0x8d5, Carry = 1, Zero = 0x40;

struct Sample {
  std::string Code;
  /// The flags that the architecture defines after it.
  uint64_t Flags;
};

/// Every atomic instruction, on (%rdi), with %rcx, %ch or a constant.
std::vector<Sample> everyInstruction() {
  constexpr uint64_t Logical = ArithmeticFlags & ~0x10;
  std::vector<Sample> All = {{"\xf0\x0f\xc7\x0f", Zero},      // cmpxchg8b
                             {"\xf0\x48\x0f\xc7\x0f", Zero}}; // cmpxchg16b
  for (std::string_view Width : {"byte", "\x66", "", "\x48"}) {
    int IsWide = Width != "byte";
    auto Add = [&](std::string_view Escape, int Opcode, int Field,
                   std::string_view Constant, uint64_t Flags) {
      std::string Code = "\xf0";
      Code.append(IsWide ? Width : "").append(Escape);
      Code += {char(Opcode), char(Field << 3 | 7)};
      All.push_back({Code.append(Constant), Flags});
    };
    for (int Source : {1, IsWide ? 0 : 5}) {
      // add, or, adc, sbb, and, sub, xor
      for (int Kind = 0; Kind != 7; ++Kind) {
        Add("", Kind << 3 | IsWide, Source, "", Logical);
        Add("", IsWide ? 0x83 : 0x80, Kind, "\xfb", Logical);
      }
      Add("", 0x86 | IsWide, Source, "", ArithmeticFlags);     // xchg
      Add("\x0f", 0xc0 | IsWide, Source, "", ArithmeticFlags); // xadd
      Add("\x0f", 0xb0 | IsWide, Source, "", ArithmeticFlags); // cmpxchg
    }
    for (int Kind : {0, 1}) {
      Add("", 0xfe | IsWide, Kind, "", ArithmeticFlags);     // inc, dec
      Add("", 0xf6 | IsWide, 2 + Kind, "", ArithmeticFlags); // not, neg
    }
    for (int Kind = 0; IsWide && Kind != 3; ++Kind) { // bts, btr, btc
      Add("\x0f", 0xab + 8 * Kind, 2, "", Carry);
      Add("\x0f", 0xba, 5 + Kind, "\x2b", Carry);
    }
  }
  return All;
}

void runOnProcessor(const void *Function, mvx::arch::Registers &Values) {
  asm volatile("lea -128(%%rsp), %%rsp; push %[Flags]; popfq\n"
               "call *%[Function]\n"
               "pushfq; pop %[Flags]; lea 128(%%rsp), %%rsp"
               : "+a"(Values.rax), "+b"(Values.rbx), "+c"(Values.rcx),
                 "+d"(Values.rdx), [Flags] "+r"(Values.eflags)
               : "D"(Values.rdi), [Function] "r"(Function)
               : "cc", "memory");
}

TEST(Atomic, ActsAsTheProcessorDoes) {
  void *Page = mmap(nullptr, PageSize, PROT_READ | PROT_WRITE | PROT_EXEC,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(Page, MAP_FAILED);
  std::seed_seq Seed{1};
  std::mt19937_64 Random(Seed);
  // Few values, so that comparisons succeed too.
  auto Pick = [&] {
    return std::array<uint64_t, 4>{0, 0, UINT64_MAX, Random()}[Random() % 4];
  };
  for (const auto &[Code, Flags] : everyInstruction()) {
    SCOPED_TRACE(testing::PrintToString(Code));
    Atomic Decoded = Atomic::decode(Code, Abi::X86_64).value_or(Atomic());
    ASSERT_EQ(Decoded.code(), Code);
    std::ranges::copy(Code + "\xc3", static_cast<char *>(Page));
    for (int Round = 0; Round != 200; ++Round) {
      alignas(16) std::array<uint64_t, 8> Memory;
      std::ranges::generate(Memory, Pick);
      std::array Before = Memory;
      Registers Real = {};
      Real.rax = Pick();
      Real.rbx = Pick();
      Real.rcx = Pick();
      Real.rdx = Round % 2 ? 0 : Random() % 400 - 200;
      Real.rdi = reinterpret_cast<uint64_t>(&Memory[4]);
      Real.eflags = Random() & ArithmeticFlags;
      Registers Ours = Real;

      runOnProcessor(Page, Real);
      std::array Expected = std::exchange(Memory, Before);
      Decoded.execute(
          Ours, reinterpret_cast<char *>(Decoded.operand(Ours).Start.Value));
      ASSERT_EQ(Memory, Expected);
      ASSERT_EQ(std::tuple(Ours.rax, Ours.rcx, Ours.rdx, Ours.eflags & Flags),
                std::tuple(Real.rax, Real.rcx, Real.rdx, Real.eflags & Flags));
      ASSERT_EQ(Ours.rip, Code.size());
    }
  }
  munmap(Page, PageSize);
}

TEST(Atomic, FindsOnlyWholeInstructions) {
  constexpr auto Function = "\xb8\xf0\xff\x07\x00" // mov $0x7fff0, %eax
                            "\xf0\xff\x07"         // lock incl (%rdi)
                            "\x87\xc8"             // xchg %ecx, %eax
                            "\x0f\xae\xf8"         // sfence
                            "\xc3"sv;
  for (Abi In : {Abi::I386, Abi::X86_64}) {
    EXPECT_EQ(Atomic::findAll(Function, In), (std::vector<size_t>{5, 10}));
    EXPECT_TRUE(Atomic::findAll(Function.substr(0, 12), In).empty());
  }
}

} // namespace
