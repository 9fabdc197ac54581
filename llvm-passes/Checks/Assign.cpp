//===- Assign.cpp - Gives each check of a source file its owner -----------===//

#include "llvm-passes/Checks/Assign.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace mvx::checks {
namespace {

/// "src/a.c:f" becomes "a.c:f".
StringRef withoutFolder(StringRef Name) {
  return Name.substr(Name.rfind('/') + 1);
}

/// One sanitizer's part of a profile.
struct Program {
  Program(const Profile &Recorded, Sanitizer Tool) {
    for (const auto &[Key, F] : Recorded.Functions) {
      if (Key.Tool != Tool)
        continue;
      ByName[withoutFolder(Key.Name)].push_back(Keys.size());
      Keys.push_back(&Key);
      Functions.push_back(F.weigh());
    }
  }

  /// The training build may have named the source file by another path.
  std::optional<size_t> find(const FunctionKey &Key, ProfileGaps &Gaps) const {
    auto Namesakes = ByName.find(withoutFolder(Key.Name));
    if (Namesakes == ByName.end()) {
      ++Gaps.Missing;
      return std::nullopt;
    }
    std::optional<size_t> Found;
    for (size_t I : Namesakes->second)
      if (Keys[I]->Shape == Key.Shape && (!Found || Keys[I]->Name == Key.Name))
        Found = I;
    Gaps.Changed += !Found;
    return Found;
  }

  std::vector<const FunctionKey *> Keys;
  std::vector<WeightedFunction> Functions;
  StringMap<std::vector<size_t>> ByName;
};

std::vector<Owners> deal(ArrayRef<WeightedFunction> Functions, Granularity Unit,
                         unsigned Variants) {
  return Unit == Granularity::Function ? dealByFunction(Functions, Variants)
                                       : dealByCheck(Functions, Variants);
}

/// The loops of \p F whose heaviest hand would exceed an even share by more
/// than
/// \p Tolerance.
std::vector<unsigned> findLumpyLoops(const WeightedFunction &F,
                                     double Tolerance, unsigned Variants) {
  std::map<unsigned, WeightedFunction> Loops;
  for (const WeightedCheck &C : F)
    if (C.Loop != 0)
      Loops[C.Loop].push_back(C);
  std::vector<unsigned> Lumpy;
  for (const auto &[Number, Checks] : Loops) {
    double Weight = weightOf(Checks);
    if (Weight <= Tolerance)
      continue;
    std::vector<double> Loads(Variants);
    Owners Dealt = dealByCheck(Checks, Variants).front();
    for (auto [C, Owner] : zip(Checks, Dealt))
      Loads[Owner] += C.Weight;
    if (*max_element(Loads) - Weight / Variants > Tolerance)
      Lumpy.push_back(Number);
  }
  return Lumpy;
}

void dealByProfile(MutableArrayRef<WeightedFunction> Program,
                   ArrayRef<std::pair<FunctionChecks *, size_t>> Wanted,
                   Granularity Unit, unsigned Variants) {
  // Code is only worth unrolling for this part of all checks' cost.
  constexpr double Tolerance = 0.02;
  // A check that training never reached may run on other input. A little weight
  // spreads such checks evenly.
  constexpr double LeastWeight = 0.5;

  if (Wanted.empty())
    return;
  double Total = 0;
  for (const WeightedFunction &F : Program)
    Total += weightOf(F);
  std::vector<std::vector<unsigned>> Lumpy(Program.size());
  for (auto [F, Loops] : zip(Program, Lumpy)) {
    if (Unit == Granularity::Check)
      Loops = findLumpyLoops(F, Total * Tolerance, Variants);
    // Lumpy loops will be shared evenly, so no other must make up for them.
    for (WeightedCheck &C : F)
      if (C.Weight < LeastWeight || is_contained(Loops, C.Loop))
        C.Weight = LeastWeight;
  }
  std::vector<Owners> Dealt = deal(Program, Unit, Variants);
  for (auto [F, I] : Wanted) {
    F->Owner = Dealt[I];
    F->LumpyLoops = Lumpy[I];
  }
}

void dealByEstimates(ArrayRef<FunctionChecks *> Functions, Granularity Unit,
                     unsigned Variants) {
  if (Functions.empty())
    return;
  std::vector<WeightedFunction> Estimates;
  for (const FunctionChecks *F : Functions)
    Estimates.push_back(F->Estimated);
  std::vector<Owners> Dealt = deal(Estimates, Unit, Variants);
  // The heaviest hand must not go to the first variant in every source file.
  unsigned Turn =
      xxh3_64bits(withoutFolder(Functions.front()->Key.Name)) % Variants;
  for (auto [F, Hand] : zip(Functions, Dealt))
    for (unsigned Owner : Hand)
      F->Owner.push_back((Owner + Turn) % Variants);
}

} // namespace

ProfileGaps assignOwners(MutableArrayRef<FunctionChecks> Functions,
                         const Profile &Recorded, Sanitizer Tool,
                         Granularity Unit, unsigned Variants) {
  Program Whole(Recorded, Tool);
  ProfileGaps Gaps;
  std::vector<std::pair<FunctionChecks *, size_t>> Profiled;
  std::vector<FunctionChecks *> Others;
  for (FunctionChecks &F : Functions) {
    if (F.Estimated.empty())
      continue;
    std::optional<size_t> I = Whole.find(F.Key, Gaps);
    if (I && Whole.Functions[*I].size() == F.Estimated.size()) {
      F.Measured = Whole.Functions[*I];
      Profiled.emplace_back(&F, *I);
    } else {
      Others.push_back(&F);
    }
  }

  if (Unit == Granularity::Kind) {
    Owners ByKind = dealKinds(Whole.Functions, Tool, Variants);
    for (FunctionChecks &F : Functions)
      for (const WeightedCheck &C : F.Estimated)
        F.Owner.push_back(ByKind[static_cast<unsigned>(C.What)]);
    return Gaps;
  }

  dealByProfile(Whole.Functions, Profiled, Unit, Variants);
  dealByEstimates(Others, Unit, Variants);
  return Gaps;
}

} // namespace mvx::checks
