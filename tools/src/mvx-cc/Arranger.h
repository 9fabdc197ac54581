//===- Arranger.h - Orders and spaces the contents of a section -----------===//
//
// Pure arithmetic. Variants are arranged one after another, and each block gets
// the first offset after its predecessor at which, for each of its marks:
//
//   - the low byte is one that the mark has in no earlier variant;
//   - the distance that it has moved since variant 0 is one that no other block
//     has moved. So no two blocks are as far apart as they are in variant 0.
//
// The order is a shuffle of short runs of the original order, each shuffled in
// itself, which keeps code and data that belong together on the same pages.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_CC_ARRANGER_H
#define MVX_TOOLS_MVX_CC_ARRANGER_H

#include "runtime/abi/layout.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringMap.h"
#include <bitset>
#include <random>
#include <unordered_set>

namespace mvx::cc {

/// Something in a block that has the same name in every variant.
struct Mark {
  std::string Identity;
  uint64_t Offset = 0;
};

/// Bytes that must stay together: usually one function or one global.
struct Block {
  uint64_t Size = 0, Alignment = 1;
  std::vector<Mark> Marks;
  bool ComesFirst = false;
  /// After all blocks without this.
  bool ComesLate = false;
};

struct Position {
  /// An index among the blocks.
  size_t Which;
  /// From a start that is aligned for every block, and to 256.
  uint64_t Offset;
};

class Arranger {
public:
  explicit Arranger(uint64_t Seed) : Random(Seed) {}

  /// Lays out one section of \p Variant, in ascending order. All sections of a
  /// variant must come before those of the next, starting with variant 0.
  /// The first block comes after a random gap of up to \p MaxGap bytes.
  std::vector<Position> arrange(unsigned Variant, llvm::ArrayRef<Block> Blocks,
                                uint64_t MaxGap);

private:
  struct History {
    std::bitset<abi::LowByteValues> LowBytes;
    std::optional<uint64_t> FirstOffset;
  };
  /// A block's marks, as their offsets in it and what is known of them.
  using Records = std::vector<std::pair<uint64_t, History *>>;

  std::vector<size_t> shuffle(llvm::ArrayRef<Block> Blocks);
  uint64_t firstFit(const Block &B, const Records &Marks, uint64_t From) const;

  /// Its output is the same everywhere, unlike that of the distributions.
  std::mt19937_64 Random;
  llvm::StringMap<History> Known;
  /// How far the section's blocks have moved.
  std::unordered_set<uint64_t> Moves;
};

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_ARRANGER_H
