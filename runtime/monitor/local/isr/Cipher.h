//===- Cipher.h - The key of one variant's code -----------------*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_ISR_CIPHER_H
#define MVX_MONITOR_LOCAL_ISR_CIPHER_H

#include "runtime/monitor/os/OwnMapping.h"

#include <array>
#include <cstdint>
#include <span>

namespace mvx::monitor {

/// AES-128 in GCM mode, under a new key. The key's page is locked, is left out
/// of core files, and is blank in the monitor's children.
class Cipher {
public:
  using Seal = std::array<char, 16>;
  /// No two messages may have the same.
  struct [[gnu::packed]] Nonce {
    uint32_t Load;
    uint64_t Address;
  };

  Cipher();

  /// A value of Nonce::Load that has not been used.
  uint32_t nextLoad() { return Loads++; }

  /// Both work in place.
  Seal encrypt(Nonce Which, std::span<char> Bytes);
  /// Returns false unless this key has made both Bytes and Given.
  bool decrypt(Nonce Which, std::span<char> Bytes, const Seal &Given);

private:
  OwnMapping Secret;
  uint32_t Loads = 0;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_ISR_CIPHER_H
