//===- RoomTest.cpp - The free ranges of the common zone ------------------===//

#include "runtime/order/glibc/Room.h"
#include "runtime/monitor/local/layout/CommonZone.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <random>

namespace {

constexpr uintptr_t Limit = 200;
using Model = std::array<bool, Limit>;

bool isFreeIn(const Model &Free, uintptr_t Start, uintptr_t End) {
  return End <= Limit &&
         std::all_of(Free.begin() + Start, Free.begin() + End, std::identity());
}

/// Frees or uses a random range in both, and checks the order of the gaps.
void change(Room &Book, Model &Free, std::mt19937 &Random) {
  uintptr_t Start = 1 + Random() % (Limit - 1);
  uintptr_t End = std::min(Limit, Start + Random() % 20);
  bool Frees = Random() % 2;
  (Frees ? markFree : markUsed)(&Book, {Start, End});
  std::fill(Free.begin() + Start, Free.begin() + End, Frees);
  ASSERT_LE(Book.count, Book.capacity);
  for (size_t I = 0; I != Book.count; ++I) {
    ASSERT_LT(Book.gaps[I].start, Book.gaps[I].end);
    ASSERT_TRUE(I == 0 || Book.gaps[I - 1].end < Book.gaps[I].start);
  }
}

} // namespace

TEST(Room, FindsTheHighestRangeThatFits) {
  std::mt19937 Random(1); // NOLINT(bugprone-random-generator-seed)
  std::vector<Gap> Gaps(Limit);
  Room Book = {Gaps.data(), 0, Gaps.size()};
  Model Free = {};
  for (unsigned Step = 0; Step != 5000; ++Step) {
    change(Book, Free, Random);
    size_t Size = 1 + Random() % 12, Alignment = 1 << Random() % 4;
    uintptr_t Highest = 0;
    for (uintptr_t Start = Alignment; Start < Limit; Start += Alignment) {
      bool Fits = isFreeIn(Free, Start, Start + Size);
      ASSERT_EQ(isFree(&Book, {Start, Start + Size}), Fits);
      Highest = Fits ? Start : Highest;
    }
    ASSERT_EQ(findRoom(&Book, Size, Alignment), Highest);
  }
}

TEST(Room, NeverOffersAUsedRangeWhenItIsFull) {
  std::mt19937 Random(2); // NOLINT(bugprone-random-generator-seed)
  std::vector<Gap> Gaps(3);
  Room Book = {Gaps.data(), 0, Gaps.size()};
  Model Free = {};
  for (unsigned Step = 0; Step != 5000; ++Step) {
    change(Book, Free, Random);
    for (size_t I = 0; I != Book.count; ++I)
      ASSERT_TRUE(isFreeIn(Free, Gaps[I].start, Gaps[I].end));
  }
}

TEST(CommonZone, IsOnlyForVariantsOfOneSanitizer) {
  using mvx::monitor::CommonZone;
  mvx::abi::Manifest Build;
  Build.Variants.resize(2);
  Build.Distribute = {"asan", "ubsan"};
  EXPECT_FALSE(CommonZone::choose(Build));
  Build.Distribute = {"asan"};
  EXPECT_TRUE(CommonZone::choose(Build));
  Build.Diversify = {"layout"};
  EXPECT_FALSE(CommonZone::choose(Build));
}
