//===- PartitionTest.cpp - Properties of the deals ------------------------===//

#include "llvm-passes/Checks/Assign.h"

#include "llvm/ADT/STLExtras.h"
#include <gtest/gtest.h>

#include <numeric>
#include <random>

using namespace llvm;
using namespace mvx::checks;

namespace {

class Deals : public testing::TestWithParam<unsigned> {
protected:
  unsigned below(unsigned Limit) { return Random() % Limit; }

  /// Weights that span orders of magnitude, as counts do. Some are zero.
  WeightedFunction randomFunction() {
    WeightedFunction F;
    for (unsigned Run = 0, Runs = below(8); Run != Runs; ++Run) {
      unsigned Loop = below(3);
      double Count = below(4) ? 1U << below(20) : 0;
      for (unsigned I = 0, Checks = 1 + below(9); I != Checks; ++I)
        F.push_back({allKinds()[below(allKinds().size())].Id, Loop, Run,
                     Count * (1 + below(6))});
    }
    return F;
  }

  std::vector<WeightedFunction> randomProgram() {
    std::vector<WeightedFunction> Functions(below(20));
    for (WeightedFunction &F : Functions)
      F = randomFunction();
    return Functions;
  }

  std::mt19937 Random{GetParam()};
  unsigned Variants = 1 + below(16);
};

/// The loads of a set of checks, which differ by no more than its heaviest.
struct Balance {
  void add(unsigned Owner, double Weight) {
    Loads[Owner] += Weight;
    Heaviest = std::max(Heaviest, Weight);
  }
  void expectEven(unsigned Variants) {
    auto [Least, Most] = std::minmax_element(Loads, Loads + Variants);
    EXPECT_LE(*Most - *Least, Heaviest);
  }
  double Loads[16] = {};
  double Heaviest = 0;
};

TEST_P(Deals, ByCheckBalancesEveryRunEveryLoopAndTheWhole) {
  std::vector<WeightedFunction> Functions = randomProgram();
  std::vector<Owners> Dealt = dealByCheck(Functions, Variants);
  ASSERT_EQ(Dealt.size(), Functions.size());
  Balance Whole;
  for (auto [F, Hand] : zip(Functions, Dealt)) {
    ASSERT_EQ(Hand.size(), F.size());
    Balance Runs[8], Loops[3];
    for (auto [C, Owner] : zip(F, Hand)) {
      ASSERT_LT(Owner, Variants);
      for (Balance *B : {&Whole, &Runs[C.Run], &Loops[C.Loop]})
        B->add(Owner, C.Weight);
    }
    for (Balance &B : concat<Balance>(Runs, Loops))
      B.expectEven(Variants);
  }
  Whole.expectEven(Variants);
}

TEST_P(Deals, ByFunctionKeepsFunctionsWhole) {
  std::vector<WeightedFunction> Functions = randomProgram();
  std::vector<Owners> Dealt = dealByFunction(Functions, Variants);
  Balance Whole;
  for (auto [F, Hand] : zip_equal(Functions, Dealt)) {
    ASSERT_EQ(Hand.size(), F.size());
    ASSERT_TRUE(all_equal(Hand));
    double Weight = 0;
    for (const WeightedCheck &C : F)
      Weight += C.Weight;
    Whole.add(Hand.empty() ? 0 : Hand[0], Weight);
  }
  Whole.expectEven(Variants);
}

TEST_P(Deals, PartitionIsNearlyOptimal) {
  std::vector<double> Weights(20UL * Variants);
  for (double &Weight : Weights)
    Weight = 1 + below(100000);
  std::vector<double> Loads(Variants);
  for (auto [Owner, Weight] :
       zip_equal(splitEvenly(Weights, Variants), Weights))
    Loads.at(Owner) += Weight;
  double Ideal = std::reduce(Weights.begin(), Weights.end()) / Variants;
  EXPECT_LE(*max_element(Loads), Ideal * 1.005);
}

TEST_P(Deals, NoProfileLeavesACheckWithoutAnOwner) {
  for (Granularity Unit :
       {Granularity::Check, Granularity::Function, Granularity::Kind}) {
    // Names and shapes collide at random, whatever the checks are.
    auto RandomKey = [&] {
      return FunctionKey{Sanitizer::UBSan, std::to_string(below(6)), below(2)};
    };
    Profile Recorded;
    std::vector<FunctionChecks> Functions;
    for (const WeightedFunction &F : randomProgram()) {
      Functions.push_back({RandomKey(), F, {}, {}, {}});
      Recorded.Functions[below(2) ? RandomKey() : Functions.back().Key] = {
          std::vector<CheckShape>(F.size(), {Kind::Shift, 0, 0, 1}),
          {below(1000)}};
    }
    assignOwners(Functions, Recorded, Sanitizer::UBSan, Unit, Variants);
    for (const FunctionChecks &F : Functions) {
      EXPECT_EQ(F.Owner.size(), F.Estimated.size());
      EXPECT_TRUE(all_of(F.Owner, [&](unsigned O) { return O < Variants; }));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Deals, testing::Range(0U, 50U));

TEST(Partition, WeightlessItemsAreDealtInTurn) {
  Owners Dealt = splitEvenly(std::vector<double>(9), 3);
  for (unsigned Variant : {0, 1, 2})
    EXPECT_EQ(count(Dealt, Variant), 3);
}

TEST(Partition, SpareVariantsGoWhereTheCostIs) {
  EXPECT_EQ(apportion({9, 0, 1}, 3), (std::vector<unsigned>{1, 1, 1}));
  EXPECT_EQ(apportion({9, 1, 4}, 6), (std::vector<unsigned>{3, 1, 2}));
}

} // namespace
