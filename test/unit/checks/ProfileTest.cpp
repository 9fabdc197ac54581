//===- ProfileTest.cpp - The reader of profiles ---------------------------===//

#include "llvm-passes/Checks/Profile.h"

#include "llvm/Support/MemoryBuffer.h"
#include <gtest/gtest.h>

#include <random>

using namespace llvm;
using namespace mvx::checks;

namespace {

/// A profile of the first release. It must stay readable as it is.
std::string frozen() {
  return (*MemoryBuffer::getFile(FROZEN_PROFILE))->getBuffer().str();
}

std::string errorOf(StringRef Text) {
  return toString(Profile::parse(Text, "p").takeError());
}

TEST(Profile, ReadsVersion1) {
  Profile P = cantFail(Profile::read(FROZEN_PROFILE));
  EXPECT_EQ(P.Functions.size(), 4U);
  std::vector<CheckShape> Checks = {
      {Kind::Read, 0, 0, 5}, {Kind::Read, 1, 1, 5}, {Kind::Write, 1, 1, 4}};
  const FunctionProfile &Sum =
      P.Functions[{Sanitizer::ASan, "sum", hashShape(Checks)}];
  EXPECT_EQ(Sum.Checks, Checks);
  EXPECT_EQ(Sum.Counts, (std::vector<uint64_t>{6, 6000}));
  EXPECT_EQ(P.costOf(Sanitizer::ASan), 6 * 5 + 6000 * 9);
  EXPECT_EQ(P.costOf(Sanitizer::UBSan), 600000);
}

TEST(Profile, JoinedFilesAddUp) {
  Profile P = cantFail(Profile::parse(frozen() + frozen(), "p"));
  EXPECT_EQ(P.costOf(Sanitizer::MSan), 24000);
}

TEST(Profile, SurvivesAnEditor) {
  std::string Text = "\xEF\xBB\xBF";
  for (char C : frozen())
    Text += C == '\n' ? "\r\n\r\n" : std::string(1, C);
  EXPECT_EQ(cantFail(Profile::parse(Text, "p")).costOf(Sanitizer::MSan), 12000);
}

TEST(Profile, NamesWhatIsWrong) {
  EXPECT_TRUE(StringRef(errorOf("")).starts_with("p:1: corrupt profile"));
  EXPECT_EQ(errorOf("mvx-profile 2\n"),
            "p:1: the profile has version 2, but this mvx reads version 1");
  EXPECT_EQ(errorOf(frozen().substr(0, 70)),
            "p:3: corrupt profile: the file ends in the middle of a record");
}

TEST(Profile, SkipsARecordCutAtAnyByte) {
  const std::string Whole = frozen();
  const std::string Record = Whole.substr(0, Whole.find("mvx-profile", 1));
  auto CostOf = [](const std::string &Text) {
    return cantFail(Profile::parse(Text, "p")).costOf(Sanitizer::ASan);
  };
  // Cut late in its checksum, a record is known to be whole.
  const size_t Verified = Record.rfind("end ") + 12;
  std::minstd_rand Random(1); // NOLINT(bugprone-random-generator-seed)
  for (size_t Size = 1; Size != Record.size(); ++Size) {
    std::string Torn = Record.substr(0, Size);
    double Kept = Size >= Verified ? CostOf(Record) : 0;
    EXPECT_EQ(CostOf(Whole + Torn), CostOf(Whole) + Kept) << Torn;
    EXPECT_EQ(CostOf(Torn + Whole), CostOf(Whole) + Kept) << Torn;
    Torn += Record.substr(0, Random() % (Size % 2 ? 16 : Verified));
    EXPECT_EQ(CostOf((Whole + Torn).append(Whole)), 2 * CostOf(Whole) + Kept)
        << Torn;
  }
}

TEST(Profile, ATornRecordExcusesNoDamage) {
  const std::string Torn = frozen().substr(0, 70);
  EXPECT_EQ(cantFail(Profile::parse(Torn + frozen(), "p")).Torn, 1U);
  std::string Altered = frozen();
  Altered[Altered.find("counts ") + 7] ^= 1;
  EXPECT_TRUE(StringRef(errorOf(Torn + Altered)).contains("checksum"));
  EXPECT_NE(errorOf(frozen() + "mvx-profile 1\nrubbish" + frozen()), "");
  EXPECT_NE(errorOf(frozen() + frozen().substr(70)), "");
}

TEST(Profile, DamageIsRefusedOrChangesNothing) {
  const std::string Original = frozen();
  double Cost = cantFail(Profile::parse(Original, "p")).costOf(Sanitizer::ASan);
  for (unsigned Seed = 0; Seed != 3000; ++Seed) {
    std::minstd_rand Random(Seed + 1);
    std::string Text = Original;
    Text.replace(Random() % Text.size(), Random() % 4, Random() % 3,
                 static_cast<char>(Random()));
    Expected<Profile> P = Profile::parse(Text, "p");
    if (P)
      EXPECT_EQ(P->costOf(Sanitizer::ASan), Cost) << Text;
    else
      EXPECT_TRUE(StringRef(toString(P.takeError())).starts_with("p:"));
  }
}

} // namespace
