//===- LayoutTest.cpp - Properties of territories and arrangements --------===//

#include "runtime/container/ManifestText.h"
#include "runtime/monitor/local/layout/Gaps.h"
#include "tools/src/mvx-cc/Arranger.h"
#include "tools/src/mvx-cc/LinkMap.h"

#include <gtest/gtest.h>
#include <set>

using namespace mvx::abi;
using namespace mvx::cc;

static Manifest layoutOf(unsigned Count, const char *Architecture) {
  Manifest Build;
  Build.Architecture = Architecture;
  Build.Diversify = {"layout"};
  Build.Variants.resize(Count);
  return Build;
}

TEST(Territories, AreDisjointAndClearOfTheirSanitizer) {
  for (unsigned Count = 2; Count <= 16; ++Count)
    for (std::string Kind : {"i386", "", "asan", "msan"}) {
      Manifest Build = layoutOf(Count, Kind == "i386" ? "i386" : "x86_64");
      for (VariantInfo &Variant : Build.Variants)
        Variant.Sanitizer = Kind == "i386" ? "" : Kind;
      std::vector<AddressRange> All;
      for (CommonRegion Region : commonRegionsOf(Build, 0))
        All.push_back(Region.Range);
      for (unsigned Variant = 0; Variant != Count; ++Variant)
        for (AddressRange Range : territoryOf(Build, Variant).ranges()) {
          EXPECT_GE(Range.size(), 2U << 20);
          for (AddressRange Other : All)
            EXPECT_FALSE(Range.overlaps(Other)) << Count << Kind;
          All.push_back(Range);
        }
      EXPECT_LT(shiftOf(Build, Count - 1), LowByteValues);
      EXPECT_EQ(shiftStep(Build) % 16, 0U);
    }
}

using Ranges = std::vector<AddressRange>;

static Ranges zonesOf(const Manifest &Build, unsigned Variant) {
  Territory Own = territoryOf(Build, Variant);
  return {Own.Low, Own.Wide, Own.Top, Own.Gate};
}

// Stored programs were linked for the numbers of the Version1 tests. They are
// frozen: never change them, and add tests for a new version.
TEST(Version1, Territories) {
  EXPECT_EQ(zonesOf(layoutOf(2, "x86_64"), 0),
            (Ranges{{0x40000000, 0x7fc00000},
                    {0x408000000000, 0x700000000000},
                    {0x7a0080000000, 0x7ffffffff000},
                    {0x740010000000, 0x740100000000}}));
  EXPECT_EQ(zonesOf(layoutOf(3, "x86_64"), 2),
            (Ranges{{0x400000, 0x2ac00000},
                    {0x110080000000, 0x30ab00000000},
                    {0x740180000000, 0x780100000000},
                    {}}));
  EXPECT_EQ(zonesOf(layoutOf(16, "x86_64"), 15),
            (Ranges{{0x1c00000, 0x9a00000},
                    {0x110000000000, 0x16f000000000},
                    {0x740400000000, 0x74c3c0000000},
                    {}}));
  EXPECT_EQ(territoryOf(layoutOf(2, "i386"), 0).ranges(),
            (Ranges{{0x200000, 0x400000}, {0x80400000, 0xffffe000}}));
  EXPECT_EQ(territoryOf(layoutOf(3, "i386"), 2).ranges(),
            (Ranges{{0x400000, 0x55800000}}));
  EXPECT_EQ(territoryOf(layoutOf(16, "i386"), 15).ranges(),
            (Ranges{{0x4000000, 0x13c00000}}));
}

TEST(Version1, RegionsOfTheSanitizers) {
  Manifest Build = layoutOf(2, "x86_64");
  Build.Variants = {{"asan"}, {"msan"}};
  auto Common = [&](unsigned Variant) {
    Ranges All;
    for (CommonRegion Region : commonRegionsOf(Build, Variant))
      All.push_back(Region.Range);
    return All;
  };
  EXPECT_EQ(Common(0), (Ranges{{0x7fff7000, 0x10007fff8000}}));
  EXPECT_EQ(Common(1), (Ranges{{0x010000000000, 0x510000000000},
                               {0x600000000000, 0x700000000000},
                               {0x700000000000, 0x740010000000}}));
  EXPECT_EQ(territoryOf(Build, 1).ranges(),
            (Ranges{{0x400000, 0x40000000}, {0x740100000000, 0x7a0080000000}}));
}

TEST(Version1, Shifts) {
  EXPECT_STREQ(ShiftSymbol, "__mvx_layout_shift");
  EXPECT_EQ(shiftOf(layoutOf(2, "x86_64"), 1), 128U);
  EXPECT_EQ(shiftOf(layoutOf(3, "x86_64"), 2), 128U);
  EXPECT_EQ(shiftOf(layoutOf(16, "i386"), 15), 240U);
}

TEST(Arranger, GivesEachBlockItsOwnLowBytesAndDistances) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed)
  std::mt19937 Random(1);
  for (unsigned Count = 2; Count <= 16; ++Count) {
    std::vector<Block> Blocks(200);
    uint64_t Total = 0;
    for (size_t I = 0; I != Blocks.size(); ++I) {
      Blocks[I] = {1 + Random() % 200,
                   uint64_t(1) << Random() % 8,
                   {{std::to_string(I), 0}},
                   I == 77};
      Total += Blocks[I].Size + Blocks[I].Alignment;
    }
    Arranger Places(Count);
    std::vector<std::set<uint8_t>> LowBytes(Blocks.size());
    std::vector<uint64_t> First(Blocks.size());
    for (unsigned Variant = 0; Variant != Count; ++Variant) {
      std::vector<Position> Order = Places.arrange(Variant, Blocks, 100);
      ASSERT_EQ(Order.size(), Blocks.size());
      EXPECT_EQ(Order[0].Which, 77U);
      std::set<uint64_t> Moves;
      uint64_t End = 0;
      for (auto [Which, Offset] : Order) {
        EXPECT_GE(Offset, End);
        EXPECT_EQ(Offset % Blocks[Which].Alignment, 0U);
        End = Offset + Blocks[Which].Size;
        LowBytes[Which].insert(Offset);
        if (Variant == 0)
          First[Which] = Offset;
        Moves.insert(Offset - First[Which]);
      }
      EXPECT_EQ(Moves.size(), Variant ? Blocks.size() : 1);
      EXPECT_LT(End, Total + Total / 4);
    }
    for (size_t I = 0; I != Blocks.size(); ++I)
      EXPECT_EQ(LowBytes[I].size(),
                std::min<size_t>(Count, LowByteValues / Blocks[I].Alignment));
  }
}

TEST(UsedRanges, AgreesWithAnArray) {
  constexpr uint64_t Limit = 200;
  // NOLINTNEXTLINE(bugprone-random-generator-seed)
  std::mt19937 Random(2);
  for (unsigned Round = 0; Round != 200; ++Round) {
    mvx::monitor::UsedRanges Used;
    std::vector<bool> Taken(2 * Limit);
    auto IsFree = [&](uint64_t Start, uint64_t Size) {
      return std::count(Taken.begin() + Start, Taken.begin() + Start + Size,
                        true) == 0;
    };
    for (unsigned Step = 0; Step != 30; ++Step) {
      uint64_t Start = Random() % Limit, Size = 1 + Random() % 12;
      EXPECT_EQ(Used.overlaps({Start, Start + Size}), !IsFree(Start, Size));
      AddressRange Within = {Random() % (Start + 1), Start + Size};
      uint64_t Alignment = 1 << Random() % 4;
      std::optional<uint64_t> Highest;
      for (uint64_t At = 0; At < Limit; At += Alignment)
        if (Within.holds(At, Size) && IsFree(At, Size))
          Highest = At;
      EXPECT_EQ(Used.highestFit(Within, Size, Alignment), Highest);
      Used.add({Start, Start + Size});
      std::fill_n(Taken.begin() + Start, Size, true);
    }
  }
}

TEST(LinkMap, ReadsSectionsAndSurvivesTruncation) {
  std::string Text =
      "     VMA      LMA     Size Align Out     In      Symbol\n"
      "  201120   201120       2e    16 .text\n"
      "  201120   201120        8    16         a (1).a(b.o):(.text.f)\n"
      "  201120   201120        8     1                 f:(int)\n";
  std::vector<MappedOutput> Map = llvm::cantFail(parseLinkMap(Text));
  ASSERT_EQ(Map.size(), 1U);
  ASSERT_EQ(Map[0].Inputs.size(), 1U);
  const MappedSection &Input = Map[0].Inputs[0];
  EXPECT_EQ(Input.File, "a (1).a(b.o)");
  EXPECT_EQ(Input.Name, ".text.f");
  EXPECT_EQ(std::tie(Input.Address, Input.Size, Input.Alignment),
            std::tuple(0x201120U, 8U, 16U));
  for (size_t Size = 0; Size != Text.size(); ++Size)
    EXPECT_EQ(llvm::errorToBool(parseLinkMap(Text.substr(0, Size)).takeError()),
              Size < 8);
}

TEST(Manifest, KeepsTheSeedAndRefusesALaterLayout) {
  Manifest Build = layoutOf(2, "i386");
  Build.Seed = UINT64_MAX;
  std::string Text = mvx::container::printManifest(Build);
  EXPECT_TRUE(*mvx::container::parseManifest(Text) == Build);
  Text.replace(Text.find("layout=1"), 8, "layout=2");
  EXPECT_FALSE(mvx::container::parseManifest(Text));
}
