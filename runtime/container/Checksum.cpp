//===- Checksum.cpp - CRC-32C ---------------------------------------------===//
//
// A program checks all its variants each time it starts, and this is the one
// checksum that the processor computes.
//
//===----------------------------------------------------------------------===//

#include "runtime/container/Checksum.h"

#include <cstring>

namespace mvx::container {
namespace {

constexpr uint32_t Polynomial = 0x82f63b78;

/// Each instruction must wait for the last, so three lanes run side by side.
constexpr size_t LaneSize = 8192;

constexpr uint32_t addZeroBit(uint32_t Sum) {
  return (Sum >> 1) ^ (Sum & 1 ? Polynomial : 0);
}

/// Of polynomials, modulo Polynomial. The highest bit is the constant term.
constexpr uint32_t multiply(uint32_t A, uint32_t B) {
  uint32_t Product = 0;
  for (; A; A <<= 1, B = addZeroBit(B))
    Product ^= A >> 31 ? B : 0;
  return Product;
}

/// What a sum is multiplied by when a lane of zeros follows.
constexpr uint32_t LaneFactor = [] {
  uint32_t Factor = addZeroBit(1U << 31);
  for (size_t Bits = 1; Bits != 8 * LaneSize; Bits *= 2)
    Factor = multiply(Factor, Factor);
  return Factor;
}();

[[gnu::target("sse4.2")]] uint64_t addWord(uint64_t Sum, std::string_view Bytes,
                                           size_t At) {
  uint64_t Word;
  std::memcpy(&Word, &Bytes[At], sizeof(Word));
  return __builtin_ia32_crc32di(Sum, Word);
}

/// Consumes the whole words at the front of Bytes.
[[gnu::target("sse4.2")]] uint32_t addWords(uint32_t Sum,
                                            std::string_view &Bytes) {
  for (; Bytes.size() >= 3 * LaneSize; Bytes.remove_prefix(3 * LaneSize)) {
    uint64_t First = Sum, Second = 0, Third = 0;
    for (size_t At = 0; At != LaneSize; At += 8) {
      First = addWord(First, Bytes, At);
      Second = addWord(Second, Bytes, At + LaneSize);
      Third = addWord(Third, Bytes, At + 2 * LaneSize);
    }
    Sum = multiply(multiply(First, LaneFactor) ^ Second, LaneFactor) ^ Third;
  }
  for (; Bytes.size() >= 8; Bytes.remove_prefix(8))
    Sum = addWord(Sum, Bytes, 0);
  return Sum;
}

} // namespace

uint32_t crc32c(std::string_view Bytes) {
  uint32_t Sum = ~0U;
  if (__builtin_cpu_supports("sse4.2"))
    Sum = addWords(Sum, Bytes);
  for (unsigned char Byte : Bytes) {
    Sum ^= Byte;
    for (int Bit = 0; Bit < 8; ++Bit)
      Sum = addZeroBit(Sum);
  }
  return ~Sum;
}

} // namespace mvx::container
