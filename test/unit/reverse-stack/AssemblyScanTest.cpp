#include "llvm-passes/X86/AssemblyScan.h"

#include <gtest/gtest.h>
#include <random>

using mvx::x86::findStackUse;

static const char *const Harmless[] = {
    "nop",
    "popcnt %eax, %eax",
    "mov %rsp, %rax",
    "lea 8(%esp), %eax",
    "cmp %rax, %rsp",
    "lock orl $0, (%rsp)",
    "mov %eax, sp",
    "push_count: inc %eax",
    "jmp call",
    ".ascii \"a\\\"; push %rax\"",
    "/* push %rax; */ rdtsc",
    "vpopcntd %zmm0, %zmm1",
    "vmcall",
};

static const char *const Harmful[] = {
    "push %rax",
    "PUSHQ $1",
    "popfl",
    "1: call *%rax",
    "notrack call *%rax",
    "ret $4",
    "leave",
    "add $8,%esp",
    "xchg %rsp, %rax",
    "mov %eax,-4(%rsp)",
    "fld 8(%esp,%eax,4)",
    "rep ret",
};

TEST(AssemblyScan, FindsTheOneHarmfulStatementAndItsLine) {
  std::mt19937 Random(1); // NOLINT(bugprone-random-generator-seed)
  const char *const Separators[] = {";", "\n", "\n\t", " # pop\n", "\r\n"};
  for (int Round = 0; Round < 2000; ++Round) {
    auto harmless = [&] {
      std::string Text;
      for (auto Left = Random() % 5; Left > 0; --Left)
        Text += std::string(Harmless[Random() % std::size(Harmless)]) +
                Separators[Random() % std::size(Separators)];
      return Text;
    };
    std::string Before = harmless(), After = harmless();
    ASSERT_FALSE(findStackUse(Before + After, {})) << Before << After;

    const char *Planted = Harmful[Random() % std::size(Harmful)];
    std::string Text = Before;
    Text.append(Planted).append("\n").append(After);
    auto Found = findStackUse(Text, {});
    ASSERT_TRUE(Found) << Text;
    ASSERT_EQ(Found->Statement, Planted);
    ASSERT_EQ(Found->Line, llvm::StringRef(Before).count('\n'));
  }
}

TEST(AssemblyScan, ReadsIntelSyntax) {
  EXPECT_TRUE(findStackUse("sub rsp, 8", {.IntelSyntax = true}));
  EXPECT_TRUE(findStackUse(".intel_syntax noprefix; mov [rsp-8], rax", {}));
  EXPECT_FALSE(findStackUse("mov rax, rsp", {.IntelSyntax = true}));
}

TEST(AssemblyScan, WholeFunctionsMayReturn) {
  EXPECT_FALSE(findStackUse("f: xor %eax, %eax; ret", {.MayReturn = true}));
}

TEST(AssemblyScan, SurvivesAnyText) {
  std::mt19937 Random(2); // NOLINT(bugprone-random-generator-seed)
  const llvm::StringRef Alphabet = "/*\"\\{}():;,#\n %$.abq1";
  for (int Round = 0; Round < 20000; ++Round) {
    std::string Text;
    for (auto Left = Random() % 16; Left > 0; --Left)
      Text += Alphabet[Random() % Alphabet.size()];
    ASSERT_FALSE(findStackUse(Text, {})) << Text;
  }
}
