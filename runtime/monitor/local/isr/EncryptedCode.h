//===- EncryptedCode.h - One segment of a variant's code --------*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_ISR_ENCRYPTEDCODE_H
#define MVX_MONITOR_LOCAL_ISR_ENCRYPTEDCODE_H

#include "runtime/monitor/local/isr/Cipher.h"
#include "runtime/monitor/local/isr/CodeMap.h"

#include <memory>

namespace mvx::monitor {

/// It is in the monitor's memory, and never changes. Addresses are the
/// variant's.
class EncryptedCode {
public:
  /// Contents are those of the map's pages, which are loaded Bias above its
  /// addresses.
  EncryptedCode(std::shared_ptr<const CodeMap> Map, uint64_t Bias,
                std::string Contents, std::shared_ptr<Cipher> Key);

  Range moved(Range Own) const { return {Own.Start + Bias, Own.End + Bias}; }
  Range pages() const { return moved(Map->Pages); }
  Range fragment(size_t Index) const { return moved(Map->Fragments[Index]); }
  std::optional<size_t> find(uint64_t Address) const {
    return Map->find(Address - Bias);
  }

  /// Fails if the fragment does not match its seal.
  std::string decrypt(size_t Index) const;
  /// What these bytes hold before any fragment has run: traps and plain bytes.
  std::string atRest(Range Wanted) const;
  /// What they hold when all have.
  std::string inFull(Range Wanted) const;

  const std::shared_ptr<const CodeMap> Map;
  const uint64_t Bias;

private:
  std::shared_ptr<Cipher> Key;
  uint32_t Load;
  /// Of the pages, with each fragment encrypted in place.
  std::string Bytes;
  std::vector<Cipher::Seal> Seals;
  /// For each plain range.
  std::vector<std::string> Plain;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_ISR_ENCRYPTEDCODE_H
