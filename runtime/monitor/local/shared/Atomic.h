//===- Atomic.h - One atomic instruction or fence ---------------*- C++ -*-===//
//
// Code that mvx-cc did not compile announces nothing, so the monitor decodes
// its atomic instructions, and executes them itself on shared memory.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SHARED_ATOMIC_H
#define MVX_MONITOR_LOCAL_SHARED_ATOMIC_H

#include "runtime/monitor/os/Files.h"
#include "runtime/syscalls/Table.h"

#include <sys/user.h>

namespace mvx::monitor {

/// A locked instruction or exchange that could reach a shared mapping, or a
/// fence for stores.
class Atomic {
public:
  static constexpr size_t MaxLength = 15;

  /// The instruction that Code starts with, if it is one.
  static std::optional<Atomic> decode(std::string_view Code, syscalls::Abi In);
  /// The offsets of all those in a function. There are none unless the whole
  /// function decodes, since it may then hold data.
  static std::vector<size_t> findAll(std::string_view Function,
                                     syscalls::Abi In);

  std::string_view code() const { return Code; }
  bool isFence() const { return !Size; }
  Range operand(const user_regs_struct &Registers) const;
  /// Acts on a copy of the operand, and steps past the instruction.
  void execute(user_regs_struct &Registers, char *Operand) const;

private:
  /// A general register by its number, or none if that is negative.
  struct Place {
    int Number = -1;
    /// 8 for %ah and its like.
    unsigned Shift = 0;
  };

  uint64_t source(const user_regs_struct &Registers) const;
  bool isBitTest() const;
  template <typename Word>
  void operate(user_regs_struct &Registers, Word &Operand) const;
  void exchangePair(user_regs_struct &Registers, char *Operand) const;

  std::string Code;
  unsigned Mnemonic = 0, Size = 0;
  Place Base, Index, Source;
  uint64_t Scale = 0, Displacement = 0, AddressMask = 0, Immediate = 0;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SHARED_ATOMIC_H
