//===- Checksum.cpp - CRC-32C ---------------------------------------------===//
//
// A program checks all its variants each time it starts, and this is the one
// checksum that the processor computes.
//
//===----------------------------------------------------------------------===//

#include "runtime/container/Checksum.h"

#include "runtime/container/Bytes.h"

namespace mvx::container {
namespace {

constexpr uint32_t Polynomial = 0x82f63b78;

/// Consumes the whole words at the front of Bytes.
[[gnu::target("sse4.2")]] uint32_t addWords(uint32_t Sum,
                                            std::string_view &Bytes) {
  for (; Bytes.size() >= 8; Bytes.remove_prefix(8))
    Sum = __builtin_ia32_crc32di(Sum, load<uint64_t>(Bytes, 0));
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
      Sum = (Sum >> 1) ^ (Sum & 1 ? Polynomial : 0);
  }
  return ~Sum;
}

} // namespace mvx::container
