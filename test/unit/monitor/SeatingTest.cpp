//===- SeatingTest.cpp - When variants are paired, and when spread --------===//

#include "runtime/monitor/Seating.h"

#include <gtest/gtest.h>
#include <random>

using namespace mvx::monitor;

namespace {

/// A machine on which the variants make so many calls in each period.
struct Machine {
  uint32_t Apart, Together;
  /// Other work wants their processors.
  bool IsCrowded;
};

/// The part of Count periods, with noise of a tenth, that they spend paired.
double partPaired(SeatingPolicy &Policy, Machine On, int Count) {
  constexpr Seconds Length{0.02};
  std::mt19937 Random(1); // NOLINT(bugprone-random-generator-seed,cert-*)
  std::uniform_real_distribution Noise(0.9, 1.1);
  int Paired = 0;
  bool IsPaired = false;
  for (int I = 0; I != Count; ++I) {
    auto Calls = uint32_t((IsPaired ? On.Together : On.Apart) * Noise(Random));
    Seconds Delay = IsPaired || On.IsCrowded ? Length / 3 : Seconds();
    IsPaired = Policy.review({Length, Calls, Delay, IsPaired, !On.IsCrowded}) ==
               SeatingPolicy::Pair;
    Paired += IsPaired;
  }
  return double(Paired) / Count;
}

TEST(Seating, PairsOnlyWhileThatIsFaster) {
  SeatingPolicy Policy;
  EXPECT_EQ(partPaired(Policy, {4000, 2000, false}, 500), 0);
  EXPECT_GT(partPaired(Policy, {1000, 2000, true}, 500), 0.9);
  EXPECT_LT(partPaired(Policy, {2000, 1000, true}, 1500), 0.05);
}

TEST(Seating, PartsThemWhenTheOtherWorkEnds) {
  SeatingPolicy Policy;
  ASSERT_GT(partPaired(Policy, {1000, 2000, true}, 200), 0.8);
  EXPECT_LT(partPaired(Policy, {4000, 2000, false}, 1000), 0.11);
}

TEST(Seating, ABriefCrowdCostsLittle) {
  SeatingPolicy Policy;
  ASSERT_GT(partPaired(Policy, {1000, 2000, true}, 3), 0);
  EXPECT_LT(partPaired(Policy, {4000, 2000, false}, 50), 0.15);
}

TEST(Seating, AGoodStayOutlastsTheFirstSecond) {
  SeatingPolicy Policy;
  ASSERT_GT(partPaired(Policy, {1000, 2000, true}, 3), 0);
  EXPECT_GT(partPaired(Policy, {1000, 2000, true}, 50), 0.97);
}

TEST(Seating, SharingByChanceIsNoMeasureOfBeingApart) {
  constexpr Seconds Length{0.02};
  SeatingPolicy Policy;
  Policy.review({Length, 1000, Length / 2, false, false});
  ASSERT_EQ(Policy.review({Length, 9000, Length / 2, true, false}),
            SeatingPolicy::Pair);
  for (int I = 0; I != 20; ++I)
    EXPECT_EQ(Policy.review({Length, 2000, Length / 2, true, false}),
              SeatingPolicy::Pair);
}

TEST(Seating, VisitsGetRarerUntilSomethingChanges) {
  SeatingPolicy Policy;
  auto Visit = [&](double Delay) {
    Seconds Length = Policy.interval();
    Policy.review(
        {Length, uint32_t(1e5 * Length.count()), Delay * Length, false, false});
    return Policy.interval();
  };
  EXPECT_LT(Visit(0), SeatingPolicy::LongestInterval);
  for (int I = 0; I != 10; ++I)
    Visit(0);
  EXPECT_EQ(Visit(0), SeatingPolicy::LongestInterval);
  EXPECT_EQ(Visit(0.5), SeatingPolicy::FirstInterval);
}

TEST(Seating, SpreadsOnlyToIdleProcessors) {
  constexpr Seconds Long{1};
  EXPECT_EQ(SeatingPolicy().review({Long, 64, Long, true, true}),
            SeatingPolicy::Spread);
  EXPECT_EQ(SeatingPolicy().review({Long, 64, Long, true, false}),
            SeatingPolicy::Leave);
}

} // namespace
