#include "llvm-passes/ReverseStack/FrameAllocator.h"

#include <gtest/gtest.h>
#include <random>

using llvm::Align;
using mvx::FrameAllocator;

TEST(FrameAllocator, ObjectsAreAlignedDisjointAndClearOfTheLinkageArea) {
  std::mt19937 Random(1); // NOLINT(bugprone-random-generator-seed)
  for (int Round = 0; Round < 2000; ++Round) {
    int64_t Word = Round % 2 ? 8 : 4;
    int64_t Used = Word * static_cast<int64_t>(Random() % 40);
    FrameAllocator Allocator(Word, Used);
    for (auto Left = Random() % 12; Left > 0; --Left) {
      Align Alignment(uint64_t{1} << Random() % 7);
      auto Size = static_cast<int64_t>(Random() % 100);
      int64_t Offset = Allocator.place(Size, Alignment);
      ASSERT_TRUE(llvm::isAligned(Alignment, Offset));
      ASSERT_GE(Offset, Used);
      ASSERT_LT(Offset - Used, Alignment.value());
      Used = Offset + Size;
    }
    int64_t SP = Allocator.parkedSP(Align(MVX_STACK_ALIGN));
    ASSERT_EQ(SP % MVX_STACK_ALIGN, 0);
    ASSERT_GE(SP - mvx::linkageSize(Word), Used);
    ASSERT_LT(SP - mvx::linkageSize(Word), Used + MVX_STACK_ALIGN);
    ASSERT_EQ(Allocator.fitsRedZone(),
              Used <= MVX_RED_ZONE_SIZE - mvx::linkageSize(Word));
  }
}

TEST(FrameAllocator, MirrorsADownwardFrame) {
  std::mt19937 Random(2); // NOLINT(bugprone-random-generator-seed)
  for (int Round = 0; Round < 2000; ++Round) {
    FrameAllocator Allocator(8, 0);
    int64_t Down = 0;
    for (auto Left = Random() % 12; Left > 0; --Left) {
      int64_t Alignment = int64_t{1} << Random() % 5;
      int64_t Size = Alignment * static_cast<int64_t>(1 + Random() % 9);
      Down = (Down - Size) & -Alignment;
      ASSERT_EQ(Allocator.place(Size, Align(Alignment)), -Down - Size);
    }
  }
}
