//===- SharedTest.cpp - Merging the variants' copies of an object ---------===//

#include "runtime/monitor/local/shared/Mirror.h"

#include <gtest/gtest.h>
#include <random>
#include <sys/mman.h>

using namespace mvx::monitor;

namespace {

constexpr uint64_t Size = 2 * PageSize;
constexpr unsigned Count = 3;

OwnMapping memory() {
  return OwnMapping::share(-1, 0, Size, PROT_READ | PROT_WRITE);
}

/// Two pages of a file, which all variants have loaded.
struct Shared : testing::Test {
  Shared() {
    Object->Layers.push_back(memory());
    Object->IsWritable = true;
    Copies.Span = {0, Size};
    Copies.Objects = {Object};
    for (unsigned V = 0; V != Count; ++V)
      Copies.Copies.push_back(memory());
    Copies.load(0);
    Copies.load(PageSize);
  }

  void storeInAll(uint64_t At, char Byte) const {
    for (const OwnMapping &Copy : Copies.Copies)
      *Copy.at(At) = Byte;
  }
  static bool isAddress(unsigned, uint64_t) { return true; }
  void land(bool IsFinal = false) {
    Mirror::Landing How{isAddress, IsFinal};
    Copies.land(How);
    How.finish();
  }
  void refresh() {
    bool IsCutShort = false;
    std::vector<Mirror::Update> News = Copies.fetch(IsCutShort);
    for (unsigned V = 0; V != Count; ++V)
      Copies.apply(V, News);
  }
  static std::string textOf(const OwnMapping &Bytes) {
    return {Bytes.at(0), Size};
  }

  std::shared_ptr<SharedObject> Object = std::make_shared<SharedObject>();
  Mirror Copies;
};

TEST_F(Shared, LandsAgreedBytesAndNoOthers) {
  std::seed_seq Seed{1};
  std::mt19937 Next(Seed);
  std::string Expected(Size, '\0');
  for (int Round = 0; Round != 300; ++Round) {
    // Neighbouring bytes: the variants', another process's, and, in the next
    // half of a word, one variant's.
    uint64_t Ours = Next() % (Size - 4), Theirs = Ours + 1, Odd = Ours + 4;
    storeInAll(Ours, Expected[Ours] = Next());
    *Object->at(Theirs) = Expected[Theirs] = Next();
    char &Lone = *Copies.Copies[Next() % Count].at(Odd);
    char Bit = 1 << Next() % 8;
    Lone ^= Bit;

    ASSERT_EQ(Copies.findDifference(isAddress, Everything)
                  .value_or(Mirror::Difference())
                  .Offset,
              Odd);
    land();
    refresh();
    ASSERT_TRUE(textOf(Object->Layers[0]) == Expected);
    Lone ^= Bit;
    for (const OwnMapping &Copy : Copies.Copies)
      ASSERT_TRUE(textOf(Copy) == Expected);
  }
}

TEST_F(Shared, NeverMixesTwoValuesOfOneVariable) {
  storeInAll(0, 1);
  *Copies.Copies[0].at(1) = 2;
  land();
  EXPECT_EQ(std::string(Object->at(0), 2), std::string(2, '\0'));
  land(true);
  EXPECT_EQ(std::string(Object->at(0), 2), "\1\2");
}

TEST_F(Shared, ReplacesAnIntThatAnotherProcessHasDecremented) {
  std::fill_n(Object->at(0), 8, -1);
  storeInAll(0, 1);
  storeInAll(4, -1);
  land();
  EXPECT_EQ(std::string(Object->at(0), 8),
            std::string("\1\0\0\0\xff\xff\xff\xff", 8));
}

TEST_F(Shared, KeepsAPageWhileAStoreWaits) {
  *Copies.Copies[1].at(PageSize) = 1;
  Copies.drop(Everything, true);
  EXPECT_FALSE(Copies.has(0));
  EXPECT_TRUE(Copies.has(PageSize));
}

TEST_F(Shared, CommitsOnlyWhatNobodyElseHasChanged) {
  constexpr Range Operand{4, 12};
  for (bool IsContested : {true, false}) {
    Copies.Held = {Operand};
    storeInAll(4, 7);
    *Object->at(11) += IsContested;
    ++*Object->at(12);
    // Another thread's meeting leaves the operand alone.
    land();
    EXPECT_EQ(*Object->at(4), 0);
    refresh();

    Copies.Held.clear();
    EXPECT_EQ(Copies.commit(Operand, isAddress), !IsContested);
    refresh();
    EXPECT_EQ(*Object->at(4), IsContested ? 0 : 7);
    for (const OwnMapping &Copy : Copies.Copies)
      EXPECT_TRUE(textOf(Copy) == textOf(Object->Layers[0]));
  }
}

} // namespace
