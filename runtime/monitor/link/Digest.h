//===- Digest.h - Naming bytes by their contents ----------------*- C++ -*-===//
//
// These are xxHash's XXH3. They guard against accidents. Against an adversary
// the link relies on the command that carries it.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LINK_DIGEST_H
#define MVX_MONITOR_LINK_DIGEST_H

#include <cstdint>
#include <string>

namespace mvx::monitor::link {

struct Digest {
  uint64_t High = 0, Low = 0;

  static Digest of(std::string_view Bytes);

  static constexpr size_t TextSize = 32;
  /// In hexadecimal.
  std::string text() const;
  explicit operator bool() const { return High || Low; }
  auto operator<=>(const Digest &) const = default;
};

uint64_t checksum(std::string_view Bytes, uint64_t Seed);

} // namespace mvx::monitor::link

#endif // MVX_MONITOR_LINK_DIGEST_H
