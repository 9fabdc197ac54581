//===- Arranger.cpp - Orders and spaces the contents of a section ---------===//

#include "tools/src/mvx-cc/Arranger.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"
#include <numeric>

using namespace llvm;
using mvx::abi::LowByteValues;

namespace mvx::cc {

static constexpr size_t RunLength = 16;
/// How many blocks are tried for the one that needs the least padding.
static constexpr size_t Lookahead = 8;

std::vector<size_t> Arranger::shuffle(ArrayRef<Block> Blocks) {
  std::vector<std::vector<size_t>> Runs;
  for (size_t I = 0; I < Blocks.size(); I += Runs.back().size()) {
    size_t Length = RunLength / 2 + Random() % RunLength;
    auto &Run = Runs.emplace_back(std::min(Length, Blocks.size() - I));
    std::iota(Run.begin(), Run.end(), I);
    llvm::shuffle(Run.begin(), Run.end(), Random);
  }
  llvm::shuffle(Runs.begin(), Runs.end(), Random);
  std::vector<size_t> Order;
  for (const std::vector<size_t> &Run : Runs)
    append_range(Order, Run);
  std::ranges::stable_partition(Order,
                                [&](size_t I) { return !Blocks[I].ComesLate; });
  auto First = find_if(Order, [&](size_t I) { return Blocks[I].ComesFirst; });
  if (First != Order.end())
    std::rotate(Order.begin(), First, First + 1);
  return Order;
}

uint64_t Arranger::firstFit(const Block &B, const Records &Marks,
                            uint64_t From) const {
  auto Clashes = [&](uint64_t Offset) {
    return count_if(Marks, [&](const auto &M) {
      return M.second->LowBytes.test((Offset + M.first) % LowByteValues);
    });
  };
  auto MovesAsAnother = [&](uint64_t Offset) {
    return any_of(Marks, [&](const auto &M) {
      const std::optional<uint64_t> &First = M.second->FirstOffset;
      return First && Moves.contains(Offset + M.first - *First);
    });
  };
  // A large alignment may leave no free low byte. Then the fewest clashes do.
  uint64_t Offset = alignTo(From, B.Alignment);
  auto Fewest = Clashes(Offset);
  for (uint64_t Gap = B.Alignment; Fewest && Gap < LowByteValues;
       Gap += B.Alignment)
    Fewest = std::min(Fewest, Clashes(Offset + Gap));
  while (Clashes(Offset) != Fewest || MovesAsAnother(Offset))
    Offset += B.Alignment;
  return Offset;
}

std::vector<Position>
Arranger::arrange(unsigned Variant, ArrayRef<Block> Blocks, uint64_t MaxGap) {
  std::vector<Records> Marks(Blocks.size());
  for (auto [B, List] : zip(Blocks, Marks))
    for (const Mark &M : B.Marks)
      List.emplace_back(M.Offset, &Known[M.Identity]);

  Moves.clear();
  std::vector<size_t> Order = shuffle(Blocks);
  std::vector<Position> Result;
  uint64_t End = Random() % (MaxGap + 1);
  for (size_t Next = 0; Next < Order.size(); ++Next) {
    size_t Limit = Blocks[Order[Next]].ComesFirst
                       ? Next + 1
                       : std::min(Next + Lookahead, Order.size());
    size_t Best = Next;
    uint64_t Offset = UINT64_MAX;
    for (size_t I = Next; I < Limit; ++I) {
      const Block &B = Blocks[Order[I]];
      if (B.ComesLate != Blocks[Order[Next]].ComesLate)
        break;
      uint64_t Fit = firstFit(B, Marks[Order[I]], End);
      if (Fit < Offset)
        std::tie(Best, Offset) = {I, Fit};
      if (Fit == alignTo(End, B.Alignment))
        break;
    }
    std::rotate(&Order[Next], &Order[Best], &Order[Best] + 1);

    for (auto [Inside, Past] : Marks[Order[Next]]) {
      Past->LowBytes.set((Offset + Inside) % LowByteValues);
      if (Variant == 0)
        Past->FirstOffset = Offset + Inside;
      else if (Past->FirstOffset)
        Moves.insert(Offset + Inside - *Past->FirstOffset);
    }
    Result.push_back({Order[Next], Offset});
    End = Offset + Blocks[Order[Next]].Size;
  }
  return Result;
}

} // namespace mvx::cc
