//===- DriverTest.cpp - mvx-cc's parsing and planning ---------------------===//
//
// None of this runs a compiler.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-cc/Configurations.h"
#include "tools/src/mvx-cc/DependencyFile.h"
#include "tools/src/mvx-cc/Diagnostics.h"
#include "tools/src/mvx-cc/Plan.h"

#include "llvm/ADT/StringExtras.h"
#include <gtest/gtest.h>
#include <random>

using namespace llvm;
using namespace mvx::cc;

namespace {

Words wordsOf(StringRef Line) {
  Words Out;
  for (StringRef Word : split(Line, ' '))
    Out.push_back(Word.str());
  return Out;
}

Request parse(StringRef Line) {
  return cantFail(parseRequest(wordsOf(Line), /*IsCxx=*/false));
}

size_t variantsOf(StringRef Line) {
  return cantFail(describeBuild(parse(Line))).Variants.size();
}

TEST(RequestTest, TellsOurCountFromTheLinkersFlag) {
  EXPECT_EQ(parse("-n 3 a.o").Flags.Count, 3U);
  EXPECT_EQ(parse("a.o -n16").Flags.Count, 16U);
  for (const char *Line :
       {"-Xlinker -n 3", "-Wl,-n 3", "-o -n3 a.o", "-nostdlib 3", "-- -n3"})
    EXPECT_FALSE(parse(Line).Flags.Count) << Line;
}

TEST(RequestTest, CountsDefaultToTheFewestAndAtLeastTwo) {
  EXPECT_EQ(variantsOf("--distribute=asan"), 2U);
  EXPECT_EQ(variantsOf("--diversify=stack"), 2U);
  EXPECT_EQ(variantsOf("--distribute=ubsan,msan,asan,asan"), 3U);
  EXPECT_EQ(variantsOf("--distribute=asan -n 5 -n 1"), 1U);
}

TEST(RequestTest, FindsTheAction) {
  for (auto [Line, Wanted] : {std::pair("a.c", Action::Link),
                              {"-o -c a.c", Action::Link},
                              {"-Wl,a.o", Action::Link},
                              {"-fprofile-use=x a.c", Action::Link},
                              {"-c a.c -MD", Action::Compile},
                              {"-c -x c a.h", Action::Compile},
                              {"-c -E a.c", Action::Preprocess},
                              {"-MM a.c", Action::Preprocess},
                              {"-c -S a.c", Action::Ask},
                              {"-c -emit-llvm a.c", Action::Ask},
                              {"a.h", Action::Ask},
                              {"-v", Action::Ask},
                              {"a.c -Wl,--version", Action::Ask},
                              {"--print-file-name libc.a", Action::Ask}})
    EXPECT_EQ(parse(std::string("-n2 ") + Line).Wanted, Wanted) << Line;
}

/// Whatever the command line, planning ends in an error or in a plan that
/// passes none of our flags to clang and writes only to its own folder.
TEST(PlanTest, RandomCommandLines) {
  const Words Vocabulary = wordsOf(
      "a.c b.cpp c.S d.i e.o f.a - -c -E -M -MD -MF -MT -o -x c none -n 3 -n2 "
      "-Xlinker -Xclang -Wl,-z -Wl,-l,x -Wl,--pop-state -Wl, -l -lx -L -r -O2 "
      "-shared -flto -m32 -include -include-pch -Wp,-MD,x -- -v -### -static");
  const Words Modes = {"-n3", "--distribute=asan", "--diversify=stack",
                       "--distribute=asan,ubsan"};
  std::mt19937 Random(1); // NOLINT(bugprone-random-generator-seed)
  unsigned Planned = 0;
  for (int Round = 0; Round < 2000; ++Round) {
    Words Line = {Modes[Random() % Modes.size()], "main.c"};
    for (unsigned Left = Random() % 8; Left; --Left)
      Line.push_back(Vocabulary[Random() % Vocabulary.size()]);
    SCOPED_TRACE(join(Line, " "));
    auto R = expectedToOptional(parseRequest(Line, /*IsCxx=*/false));
    if (!R || R->Wanted == Action::Ask)
      continue;
    auto P = expectedToOptional(makePlan(*R, "/private"));
    if (!P)
      continue;
    ++Planned;
    for (const Job &J : P->Jobs) {
      ASSERT_TRUE(J.Steps.back().Work || R->Wanted == Action::Link);
      for (const Step &S : J.Steps) {
        if (S.Work)
          continue;
        ASSERT_FALSE(is_contained(S.Words, Line[0]));
        auto Parsed = mvx::ClangArguments::parse(ArrayRef(S.Words).slice(1));
        ASSERT_TRUE(bool(Parsed));
        const auto *Output = Parsed->last(clang::options::OPT_o);
        ASSERT_TRUE((Output ? Output->Values[0] : S.Streams.Out.value_or(""))
                        .starts_with("/private/"));
      }
    }
  }
  EXPECT_GT(Planned, 500U);
}

TEST(PlanTest, EveryShareBelongsToOneVariantOfOneConfiguration) {
  for (const char *Sanitizers : {"asan", "asan,ubsan", "asan,msan,ubsan"})
    for (unsigned Count = 3; Count <= 16; ++Count) {
      mvx::abi::Manifest Build = cantFail(describeBuild(parse(
          ("--distribute=" + Twine(Sanitizers) + " -n" + Twine(Count)).str())));
      std::vector<Configuration> Configs = configurationsOf(Build);
      ASSERT_EQ(Configs.size(), Build.Distribute.size());
      size_t Total = 0;
      for (const Configuration &Config : Configs)
        for (auto [Share, Variant] : enumerate(Config.Variants)) {
          EXPECT_EQ(Build.Variants[Variant].Share, Share);
          EXPECT_EQ(Build.Variants[Variant].Shares, Config.Variants.size());
          ++Total;
        }
      EXPECT_EQ(Total, Count);
    }
}

TEST(DependencyFileTest, MergesEscapedNames) {
  EXPECT_EQ(mergeDependencies({"a\\ b.o c: a.c x\\ y.h \\\n  z.h\nz.h:\n",
                               "a\\ b.o c: a.c z.h w$$.h\n"},
                              {"my #1.profile"}, /*Phony=*/false),
            "a\\ b.o c: a.c \\\n  x\\ y.h \\\n  z.h \\\n  w$$.h \\\n"
            "  my\\ \\#1.profile\n");
}

TEST(DiagnosticsTest, DropsOnlyWhatAnEarlierCommandSaid) {
  std::string Old = "In file included from a.c:1:\na.h:1:1: warning: old\n"
                    "    1 | error: x\na.h:2:1: note: here\n";
  std::string New = "a.c:5:1: warning: new\n";
  DiagnosticFilter Filter;
  EXPECT_EQ(Filter.keepNew(Old + Old), Old + Old);
  EXPECT_EQ(Filter.keepNew(Old + "1 warning generated.\n"), "");
  EXPECT_EQ(Filter.keepNew(New + Old), New);
}

} // namespace
