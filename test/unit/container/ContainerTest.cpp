//===- ContainerTest.cpp - Properties of the container's reader -----------===//

#include "runtime/container/Container.h"
#include "runtime/container/Bytes.h"
#include "runtime/container/Checksum.h"
#include "runtime/container/DebugInfo.h"
#include "runtime/container/ManifestText.h"
#include "tools/src/files/Carrier.h"

#include "llvm/ADT/ArrayRef.h"
#include <elf.h>
#include <gtest/gtest.h>
#include <random>

using namespace mvx::abi;
using namespace mvx::container;

namespace {

class ContainerTest : public testing::Test {
protected:
  size_t below(size_t Limit) { return Random() % Limit; }

  std::string bytes(size_t Size) {
    std::string Out(Size, '\0');
    for (char &C : Out)
      C = char(Random());
    return Out;
  }

  /// Sets Info and Images to a random set of variants.
  void invent() {
    Info = {};
    Info.Kind = FileKind(below(3));
    Info.Architecture = below(2) ? "i386" : "x86_64";
    Info.Training = below(2);
    Info.Unchecked = {bytes(1 + below(40)), "a\\nb\n=c\\"};
    Images.clear();
    unsigned Count = 1 + below(MaxVariants);
    for (unsigned I = 0; I < Count; ++I) {
      Info.Variants.push_back({below(2) ? "asan" : "", I, Count});
      Images.push_back(I && below(3) == 0 ? Images[below(I)]
                                          : bytes(below(60)));
    }
  }

  std::string record() const { return mvx::makeRecord(Info, Images); }

  bool isIntact(const Record &Read) const {
    return Read.Manifest == Info && std::ranges::equal(Read.Images, Images);
  }

  // NOLINTNEXTLINE(bugprone-random-generator-seed): failures must repeat.
  std::mt19937_64 Random{1};
  Manifest Info;
  std::vector<std::string> Images;
};

/// Makes a changed table pass its checksum, to reach the checks behind it.
void reseal(std::string &Bytes) {
  auto Header = load<RecordHeader>(Bytes, 0);
  Header.Checksum = crc32c(std::string_view(Bytes).substr(
      offsetof(RecordHeader, Size), 16 + Header.EntryCount * sizeof(Entry)));
  store(Bytes, 0, Header);
}

bool isWithin(std::string_view Part, std::string_view Whole) {
  return Part.begin() >= Whole.begin() && Part.end() <= Whole.end();
}

TEST(ChecksumTest, IsCrc32c) {
  EXPECT_EQ(crc32c("123456789"), 0xe3069283);
  EXPECT_EQ(crc32c(""), 0U);
}

TEST_F(ContainerTest, ChecksumOfLongInputIsThatOfItsBits) {
  for (int Round = 0; Round < 20; ++Round) {
    std::string Input = bytes(below(100'000));
    uint32_t Sum = ~0U;
    for (unsigned char Byte : Input) {
      Sum ^= Byte;
      for (int Bit = 0; Bit < 8; ++Bit)
        Sum = (Sum >> 1) ^ (Sum & 1 ? 0x82f63b78 : 0);
    }
    EXPECT_EQ(crc32c(Input), ~Sum) << Input.size();
  }
}

TEST_F(ContainerTest, ConcatenatedRecordsReadBack) {
  for (int Round = 0; Round < 200; ++Round) {
    invent();
    std::string Section =
        record() + std::string(below(3) * RecordAlignment, '\0') + record();
    auto Read = readRecords(Section);
    ASSERT_TRUE(Read) << Read.message();
    ASSERT_EQ(Read->size(), 2U);
    EXPECT_TRUE(isIntact((*Read)[0]) && isIntact((*Read)[1]));
  }
}

TEST_F(ContainerTest, EveryTruncationIsAnError) {
  for (int Round = 0; Round < 4; ++Round) {
    invent();
    std::string File = mvx::makeLibraryCarrier(Info, Images);
    ASSERT_TRUE(readContainer(File));
    for (size_t Size = 4; Size < File.size(); ++Size)
      ASSERT_FALSE(readContainer(File.substr(0, Size))) << Size;
  }
}

TEST_F(ContainerTest, DamageNeverChangesWhatIsRead) {
  for (int Round = 0; Round < 100; ++Round) {
    invent();
    const std::string Original = mvx::makeLibraryCarrier(Info, Images);
    for (int Try = 0; Try < 200; ++Try) {
      std::string File = Original;
      for (size_t Left = 1 + below(4); Left; --Left)
        File[below(File.size())] = char(below(2) ? Random() : 0xff);
      std::ignore = mvx::extractForeignCode(File);
      if (auto Read = readContainer(File))
        for (const Record &Contents : *Read)
          ASSERT_TRUE(isIntact(Contents));
    }
  }
}

TEST_F(ContainerTest, ATableWithAValidChecksumIsStillChecked) {
  for (int Round = 0; Round < 5000; ++Round) {
    invent();
    std::string Bytes = record();
    uint64_t Extremes[] = {0, 1, Bytes.size(), ~0ULL, 1ULL << 63, Random()};
    size_t Words = 2 + (Images.size() + 1) * sizeof(Entry) / 8;
    store(Bytes, 16 + 8 * below(Words), Extremes[below(std::size(Extremes))]);
    reseal(Bytes);
    if (auto Read = readRecords(Bytes))
      for (const Record &Contents : *Read) {
        ASSERT_EQ(Contents.Images.size(), Contents.Manifest.Variants.size());
        for (std::string_view Image : Contents.Images)
          ASSERT_TRUE(isWithin(Image, Bytes));
      }
  }
}

TEST_F(ContainerTest, AnUnknownEntryIsSkippedUnlessRequired) {
  invent();
  // A record with one image too many lends its last entry to the test.
  Images.resize(2);
  Info.Variants.resize(1);
  std::string Bytes = record();
  Images.resize(1);
  for (uint32_t Flags : {0U, unsigned(EntryRequired)}) {
    store(Bytes, sizeof(RecordHeader) + 2 * sizeof(Entry),
          Entry{99, Flags, NoVariant, 0, 0, 0});
    reseal(Bytes);
    auto Read = readRecords(Bytes);
    if (Flags)
      EXPECT_TRUE(Read.message().starts_with("needs a later release"));
    else
      EXPECT_TRUE(Read && isIntact(Read->front()));
  }
}

TEST_F(ContainerTest, DebugInfoOnlyFillsTheGapsOfAnImage) {
  Info.Variants = {{}};
  std::string Image = mvx::makeLibraryCarrier(Info, std::string());
  unsigned Accepted = 0;
  for (int Round = 0; Round < 2000; ++Round) {
    uint64_t Index = below(4) ? below(3) : Random();
    Elf64_Shdr Header{};
    Header.sh_size = below(4) ? below(6) : Random();
    std::string Extra;
    append(Extra, Index);
    append(Extra, Header);
    Extra += bytes(below(6));
    std::string File = *addDebugSection(mvx::makeLibraryCarrier(Info, Image),
                                        mvx::makeRecord(Info, Extra));
    // Section 0 is the only null one of this image.
    bool Fits =
        Index == 0 && Header.sh_size == Extra.size() - 8 - sizeof Header;
    EXPECT_EQ(bool(withDebugInfo(File, 0, Image)), Fits);
    EXPECT_FALSE(withDebugInfo(File, 1, Image));
    Accepted += Fits;
  }
  EXPECT_GT(Accepted, 10U);
}

TEST_F(ContainerTest, DamagedCompressedDebugInfoIsAnError) {
  Info.Variants = {{}};
  std::string Image = mvx::makeLibraryCarrier(Info, std::string());
  for (int Round = 0; Round < 500; ++Round) {
    std::string Section;
    append(Section, Elf64_Chdr{ELFCOMPRESS_ZLIB, 0,
                               below(2) ? below(100) : Random(), 1});
    Section += bytes(below(40));
    Section.resize(1 + below(Section.size()));
    std::string File = *addDebugSection(Image, Section);
    uint64_t Header = ElfFile::parse(File)->Sections.back().HeaderOffset;
    store(File, Header + offsetof(Elf64_Shdr, sh_flags),
          Elf64_Xword(SHF_COMPRESSED));
    EXPECT_TRUE(withDebugInfo(File, 0, Image).message().starts_with("damaged"));
  }
}

TEST_F(ContainerTest, ALaterVersionIsRefusedAsSuch) {
  invent();
  std::string Bytes = record();
  store(Bytes, offsetof(RecordHeader, Version), ContainerVersion + 1);
  EXPECT_TRUE(readRecords(Bytes).message().starts_with("needs a later"));
}

TEST_F(ContainerTest, AnUnknownKeyIsSkippedUnlessRequired) {
  invent();
  std::string Text = printManifest(Info) + "later=7\nvariant.later=4096\n";
  auto Read = parseManifest(Text);
  EXPECT_TRUE(Read && *Read == Info);
  EXPECT_TRUE(parseManifest(Text + "requires=later\n")
                  .message()
                  .starts_with("needs a later release"));
}

TEST_F(ContainerTest, AManifestThatParsesIsSound) {
  for (int Round = 0; Round < 5000; ++Round) {
    invent();
    std::string Text = printManifest(Info);
    Text.erase(below(Text.size()), below(30));
    Text.insert(below(Text.size() + 1), 1, "\n=9\\"[below(4)]);
    auto Read = parseManifest(Text);
    if (!Read)
      continue;
    ASSERT_TRUE(!Read->Variants.empty() &&
                Read->Variants.size() <= MaxVariants);
    for (const VariantInfo &Variant : Read->Variants)
      ASSERT_LT(Variant.Share, Variant.Shares);
  }
}

} // namespace
