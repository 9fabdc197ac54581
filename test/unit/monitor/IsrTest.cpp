//===- IsrTest.cpp - Instruction-set randomization ------------------------===//

#include "runtime/arch/Arch.h"
#include "runtime/arch/x86/Sweep.h"
#include "runtime/monitor/local/isr/EncryptedCode.h"
#include "runtime/monitor/os/Files.h"

#include <elf.h>
#include <gtest/gtest.h>
#include <random>

using namespace mvx;
using namespace mvx::monitor;
using namespace std::literals;
using arch::Abi, arch::Sweep;

static std::string noise(std::mt19937 &Random, size_t Size) {
  std::string Bytes(Size, '\0');
  for (char &Byte : Bytes)
    Byte = char(Random());
  return Bytes;
}

TEST(Cipher, AcceptsOnlyItsOwnWorkAtItsOwnAddress) {
  std::mt19937 Random(1); // NOLINT(bugprone-random-generator-seed)
  Cipher Key, Other;
  for (uint64_t Address = 0; Address != 300; ++Address) {
    const std::string Plain = noise(Random, 8 + Random() % 200);
    std::string Sealed = Plain, Again = Plain;
    Cipher::Seal Seal = Key.encrypt({0, Address}, Sealed);
    Other.encrypt({0, Address}, Again);
    EXPECT_NE(Sealed, Plain);
    EXPECT_NE(Sealed, Again);

    auto Opens = [&](Cipher &With, Cipher::Nonce At, std::string Bytes) {
      return With.decrypt(At, Bytes, Seal);
    };
    EXPECT_FALSE(Opens(Other, {0, Address}, Sealed));
    EXPECT_FALSE(Opens(Key, {1, Address}, Sealed));
    EXPECT_FALSE(Opens(Key, {0, Address + 1}, Sealed));
    Again = Sealed;
    char &Byte = Again[Random() % Again.size()];
    Byte = char(Byte ^ 1 << Random() % 8);
    EXPECT_FALSE(Opens(Key, {0, Address}, Again));
    EXPECT_TRUE(Key.decrypt({0, Address}, Sealed, Seal));
    EXPECT_EQ(Sealed, Plain);
  }
}

TEST(Sweep, TagsInstructionsAndFindsTables) {
  // lea rax, [rip+1]; ret; then four bytes that decode too.
  Sweep Found("\x48\x8d\x05\x01\0\0\0\xc3\x01\x02\x03\xc0"sv, 0x1000,
              Abi::X86_64);
  EXPECT_TRUE(Found.IsPlausible);
  EXPECT_FALSE(Found.IsClosed);
  EXPECT_EQ(Found.References, std::vector<uint64_t>{0x1008});
  EXPECT_EQ(Found.Tags[1], 0);
  EXPECT_EQ(Found.Tags[7], Sweep::Start);
  EXPECT_TRUE(Found.Tags[9] & Sweep::Unreached);
}

TEST(Sweep, TakesNoLongNoiseForCode) {
  std::mt19937 Random(2); // NOLINT(bugprone-random-generator-seed)
  for (unsigned Round = 0; Round != 300; ++Round)
    for (Abi In : arch::Abis)
      EXPECT_FALSE(Sweep(noise(Random, 512), 0, In).IsPlausible);
}

TEST(EncryptedCode, HidesALibraryAndGivesAllOfItBack) {
  constexpr uint64_t Bias = 1 << 20;
  MappedFile File(openToRead(arch::UsualLibc));
  auto Elf = container::ElfFile::parse(File.bytes());
  auto Text = std::ranges::find_if(
      Elf->Segments, [](const auto &Next) { return Next.Flags & PF_X; });
  auto Map = std::make_shared<CodeMap>(File.bytes(), *Text, arch::Native);
  ASSERT_EQ(Map->Pages.Start, Text->Address);
  std::string Contents(Text->Bytes);
  Contents.resize(Map->Pages.End - Map->Pages.Start);
  EncryptedCode Code(Map, Bias, Contents, std::make_shared<Cipher>());

  std::string Whole = Code.inFull(Code.pages());
  for (const container::ElfSection &Next : Elf->Sections)
    if (Next.Flags & SHF_EXECINSTR)
      EXPECT_TRUE(Whole.substr(Next.Address - Text->Address, Next.Size) ==
                  Next.Bytes);
  std::string Rest = Code.atRest(Code.pages());
  EXPECT_GT(size_t(std::ranges::count(Rest, arch::HaltInstruction[0])),
            Rest.size() * 999 / 1000);

  std::mt19937 Random(3); // NOLINT(bugprone-random-generator-seed)
  for (unsigned Round = 0; Round != 300; ++Round) {
    size_t Size = 1 + Random() % 999, At = Random() % (Whole.size() - Size);
    uint64_t Start = Code.pages().Start + At;
    EXPECT_EQ(Code.inFull({Start, Start + Size}), Whole.substr(At, Size));
  }
}
