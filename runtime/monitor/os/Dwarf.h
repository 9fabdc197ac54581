//===- Dwarf.h - DWARF's numbers and expressions ----------------*- C++ -*-===//

#ifndef MVX_MONITOR_OS_DWARF_H
#define MVX_MONITOR_OS_DWARF_H

#include "runtime/arch/Arch.h"

#include <optional>

namespace mvx::monitor {

/// Reads untrusted bytes in order. Beyond their end it gives zeros, and has
/// failed.
class DwarfReader {
public:
  explicit DwarfReader(std::string_view Bytes) : Rest(Bytes) {}

  std::string_view rest() const { return Rest; }
  bool isAtEnd() const { return Rest.empty(); }
  bool hasFailed() const { return HasFailed; }
  void fail() {
    Rest.remove_prefix(Rest.size());
    HasFailed = true;
  }

  std::string_view take(uint64_t Size);
  uint64_t fixed(unsigned Size) {
    return arch::loadUnsigned(take(Size), 0, Size);
  }
  int64_t signedFixed(unsigned Size) {
    return arch::loadSigned(take(Size), 0, Size);
  }
  uint64_t uleb() { return leb(false); }
  int64_t sleb() { return leb(true); }
  /// Bytes that follow their count.
  std::string_view block() { return take(uleb()); }

private:
  uint64_t leb(bool IsSigned);

  std::string_view Rest;
  bool HasFailed = false;
};

/// A thread's registers in one of its frames, and its memory.
struct FrameState {
  const arch::Arch &Machine;
  const arch::Memory &Source;
  arch::Registers Values;

  uint64_t cutToWord(uint64_t Value) const {
    return Machine.WordSize == 4 ? uint32_t(Value) : Value;
  }
  /// A general register, by its DWARF number.
  std::optional<uint64_t> get(uint64_t Number) const;
  std::optional<uint64_t> load(uint64_t Address) const;

  /// The value of an expression, whose stack starts with Given. Unwind tables
  /// need no branches, so those are not known, and every expression ends.
  std::optional<uint64_t> evaluate(std::string_view Expression,
                                   std::optional<uint64_t> Given) const;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_DWARF_H
