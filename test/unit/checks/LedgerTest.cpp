//===- LedgerTest.cpp - The ledger and the audit of a link ----------------===//

#include "llvm-passes/Checks/Ledger.h"

#include <gtest/gtest.h>

#include <random>

using namespace llvm;
using namespace mvx::checks;

namespace {

// Two files define the inline function f, and deal its checks differently.
constexpr const char *A0 = "mvx-checks 1 asan 0 2 000000000000000a a.c\n"
                           "merged 2 1 0 8 f\nunique 3 2 70 9 main\n";
constexpr const char *A1 = "mvx-checks 1 asan 1 2 000000000000000a a.c\n"
                           "merged 2 1 0 8 f\nunique 3 1 60 4 main\n";
constexpr const char *B0 = "mvx-checks 1 asan 0 2 000000000000000b \"b\\.c\n"
                           "merged 2 1 0 8 f\n";
constexpr const char *B1 = "mvx-checks 1 asan 1 2 000000000000000b \"b\\.c\n"
                           "merged 2 1 0 8 f\n";

std::string audit(const Twine &First, const Twine &Second) {
  return toString(auditLedgers({cantFail(Ledger::parse(First.str())),
                                cantFail(Ledger::parse(Second.str()))}));
}

TEST(Ledger, Version1SurvivesTheAssembler) {
  std::string Assembly = "nop\n";
  for (const char *Text : {A0, B0})
    Assembly += cantFail(Ledger::parse(Text)).Pages.at(0).printAssembly();
  Ledger Read = cantFail(Ledger::parseAssembly(Assembly));
  ASSERT_EQ(Read.Pages.size(), 2U);
  EXPECT_EQ(Read.Pages[0].print(), A0);
  EXPECT_EQ(Read.Pages[1].print(), B0);
  EXPECT_EQ(Read.linkedFunctions().size(), 2U);
}

TEST(Ledger, AuditAcceptsOneCopyInAllVariants) {
  EXPECT_EQ(audit(Twine(A0) + B0, Twine(A1) + B1), "");
}

TEST(Ledger, AuditRefusesDifferentCopies) {
  EXPECT_EQ(audit(Twine(A0) + B0, Twine(B1) + A1),
            "checks of 'f' would be lost: the copy from 'a.c' is not the one "
            "that every variant uses");
}

TEST(Ledger, AuditRefusesAMissingOrRepeatedShare) {
  EXPECT_NE(audit(A0, ""), "");
  EXPECT_NE(audit(A0, A0), "");
}

TEST(Ledger, DamageNeverCrashesTheReader) {
  unsigned Refused = 0;
  for (unsigned Seed = 0; Seed != 2000; ++Seed) {
    std::minstd_rand Random(Seed + 1);
    std::string Text = std::string(A0) + B0;
    Text.replace(Random() % Text.size(), Random() % 9, Random() % 3,
                 static_cast<char>(Random()));
    Refused += errorToBool(Ledger::parse(Text).takeError());
  }
  EXPECT_GT(Refused, 1000U);
}

} // namespace
