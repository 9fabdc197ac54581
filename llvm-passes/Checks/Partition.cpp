//===- Partition.cpp - Deals weighted checks out to variants --------------===//

#include "llvm-passes/Checks/Partition.h"

#include "llvm/ADT/STLExtras.h"

#include <map>
#include <queue>

using namespace llvm;

namespace mvx::checks {
namespace {

/// What one variant holds of a partial deal.
struct Hand {
  double Load = 0;
  std::vector<size_t> Items;
};

/// A hand for each variant, the heaviest first.
using Deal = std::vector<Hand>;

Deal dealOne(size_t Item, double Weight, unsigned Variants) {
  Deal D(Variants);
  D.front() = {Weight, {Item}};
  return D;
}

/// Moves \p From into \p Into, heavy hands to light ones.
void join(Deal &Into, Deal From) {
  for (auto [To, H] : zip(Into, reverse(From))) {
    if (To.Items.size() < H.Items.size())
      std::swap(To.Items, H.Items);
    append_range(To.Items, H.Items);
    To.Load += H.Load;
  }
  // Comparing sizes as well deals weightless items in turn.
  auto Rank = [](const Hand &H) {
    return std::tuple(H.Load, H.Items.size(), H.Items.empty() ? 0 : H.Items[0]);
  };
  sort(Into, [&](const Hand &A, const Hand &B) { return Rank(A) > Rank(B); });
}

Deal combine(std::vector<Deal> Deals, unsigned Variants) {
  if (Deals.empty())
    return Deal(Variants);
  // The most lopsided deal comes first; among equals, the earliest.
  using Entry = std::pair<double, size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> Queue;
  auto Push = [&](size_t I) {
    Queue.emplace(Deals[I].back().Load - Deals[I].front().Load, I);
  };
  auto Pop = [&] {
    size_t I = Queue.top().second;
    Queue.pop();
    return I;
  };
  for (size_t I = 0; I != Deals.size(); ++I)
    Push(I);
  while (Queue.size() > 1) {
    size_t First = Pop();
    join(Deals[First], std::move(Deals[Pop()]));
    Push(First);
  }
  return std::move(Deals[Pop()]);
}

Owners ownersOf(const Deal &D, size_t Items) {
  Owners Result(Items);
  for (auto [Variant, H] : enumerate(D))
    for (size_t Item : H.Items)
      Result[Item] = Variant;
  return Result;
}

} // namespace

double weightOf(const WeightedFunction &Checks) {
  double Weight = 0;
  for (const WeightedCheck &C : Checks)
    Weight += C.Weight;
  return Weight;
}

Owners splitEvenly(ArrayRef<double> Weights, unsigned Variants) {
  std::vector<Deal> Deals;
  for (auto [Item, Weight] : enumerate(Weights))
    Deals.push_back(dealOne(Item, Weight, Variants));
  return ownersOf(combine(std::move(Deals), Variants), Weights.size());
}

std::vector<Owners> dealByCheck(ArrayRef<WeightedFunction> Functions,
                                unsigned Variants) {
  std::vector<Deal> LoopDeals;
  size_t Items = 0;
  for (const WeightedFunction &F : Functions) {
    std::map<unsigned, std::map<unsigned, std::vector<Deal>>> Loops;
    for (const WeightedCheck &C : F)
      Loops[C.Loop][C.Run].push_back(dealOne(Items++, C.Weight, Variants));
    for (auto &Runs : make_second_range(Loops)) {
      std::vector<Deal> RunDeals;
      for (std::vector<Deal> &Checks : make_second_range(Runs))
        RunDeals.push_back(combine(std::move(Checks), Variants));
      LoopDeals.push_back(combine(std::move(RunDeals), Variants));
    }
  }

  Owners All = ownersOf(combine(std::move(LoopDeals), Variants), Items);
  ArrayRef<unsigned> Rest = All;
  std::vector<Owners> Result;
  for (const WeightedFunction &F : Functions) {
    Result.push_back(Rest.take_front(F.size()).vec());
    Rest = Rest.drop_front(F.size());
  }
  return Result;
}

std::vector<Owners> dealByFunction(ArrayRef<WeightedFunction> Functions,
                                   unsigned Variants) {
  std::vector<double> Weights;
  for (const WeightedFunction &F : Functions)
    Weights.push_back(weightOf(F));
  Owners ByFunction = splitEvenly(Weights, Variants);
  std::vector<Owners> Result;
  for (auto [F, Owner] : zip(Functions, ByFunction))
    Result.emplace_back(F.size(), Owner);
  return Result;
}

Owners dealKinds(ArrayRef<WeightedFunction> Measured, Sanitizer S,
                 unsigned Variants) {
  // A typical share weighs less than one execution of one check.
  std::vector<double> Weights;
  for (const KindInfo &Info : allKinds())
    Weights.push_back(Info.Owner == S ? Info.TypicalShare / 128.0 : 0);
  for (const WeightedFunction &F : Measured)
    for (const WeightedCheck &C : F)
      Weights[static_cast<unsigned>(C.What)] += C.Weight;
  return splitEvenly(Weights, Variants);
}

std::vector<unsigned> apportion(ArrayRef<double> Costs, unsigned Variants) {
  std::vector<unsigned> Counts(Costs.size(), 1);
  for (size_t Given = Costs.size(); Given < Variants; ++Given) {
    size_t Busiest = 0;
    for (size_t I = 1; I < Costs.size(); ++I)
      if (Costs[I] / Counts[I] > Costs[Busiest] / Counts[Busiest])
        Busiest = I;
    ++Counts[Busiest];
  }
  return Counts;
}

} // namespace mvx::checks
