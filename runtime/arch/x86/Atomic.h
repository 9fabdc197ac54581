//===- Atomic.h - One atomic instruction or fence ---------------*- C++ -*-===//
//
// Code that mvx-cc did not compile announces nothing, so the monitor decodes
// its atomic instructions, and executes them itself on shared memory.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ARCH_X86_ATOMIC_H
#define MVX_ARCH_X86_ATOMIC_H

#include "runtime/arch/Arch.h"

#include <optional>

namespace mvx::arch {

/// A locked instruction or exchange that could reach a shared mapping, or a
/// fence for stores.
class Atomic {
public:
  static constexpr size_t MaxLength = 15;

  /// The instruction that Code starts with, if it is one.
  static std::optional<Atomic> decode(std::string_view Code, Abi In);
  /// The offsets of all those in a function. There are none unless the whole
  /// function decodes, since it may then hold data.
  static std::vector<size_t> findAll(std::string_view Function, Abi In);

  std::string_view code() const { return Code; }
  bool isFence() const { return !Size; }
  Extent operand(const Registers &Values) const;
  /// Acts on a copy of the operand, and steps past the instruction. False if
  /// that is not known.
  bool execute(Registers &Values, char *Operand) const;

private:
  /// A general register by its number, or none if that is negative.
  struct Place {
    int Number = -1;
    /// 8 for %ah and its like.
    unsigned Shift = 0;
  };

  uint64_t source(const Registers &Values) const;
  bool isBitTest() const;
  template <typename Word> bool operate(Registers &Values, Word &Operand) const;
  void exchangePair(Registers &Values, char *Operand) const;

  std::string Code;
  unsigned Mnemonic = 0, Size = 0;
  Place Base, Index, Source;
  uint64_t Scale = 0, Displacement = 0, AddressMask = 0, Immediate = 0;
};

} // namespace mvx::arch

#endif // MVX_ARCH_X86_ATOMIC_H
