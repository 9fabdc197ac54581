//===- Digest.cpp - Naming bytes by their contents ------------------------===//

#include "runtime/monitor/link/Digest.h"

#include <cinttypes>
#include <cstdio>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace mvx::monitor::link {

Digest Digest::of(std::string_view Bytes) {
  XXH128_hash_t Sum = XXH3_128bits(Bytes.data(), Bytes.size());
  return {Sum.high64, Sum.low64};
}

std::string Digest::text() const {
  char Text[TextSize + 1];
  std::snprintf(Text, sizeof(Text), "%016" PRIx64 "%016" PRIx64, High, Low);
  return Text;
}

uint64_t checksum(std::string_view Bytes, uint64_t Seed) {
  return XXH3_64bits_withSeed(Bytes.data(), Bytes.size(), Seed);
}

} // namespace mvx::monitor::link
