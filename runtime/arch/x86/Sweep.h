//===- Sweep.h - Decoding code from end to end ------------------*- C++ -*-===//

#ifndef MVX_ARCH_X86_SWEEP_H
#define MVX_ARCH_X86_SWEEP_H

#include "runtime/arch/Abi.h"

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace mvx::arch {

inline constexpr unsigned LongestInstruction = 15;

/// What follows from taking each instruction to start where the last has ended.
struct Sweep {
  Sweep(std::string_view Code, uint64_t Address, Abi In);

  enum Tag : uint8_t {
    /// An instruction starts at this byte.
    Start = 1,
    /// No instruction falls through to it, nor branches to it directly.
    Unreached = 2,
    /// It is the target of a direct call.
    Called = 4,
    /// It is the first after a jump or a return, and after any padding.
    Apart = 8,
  };
  /// One for each byte. The rest mean nothing unless IsPlausible is set.
  std::vector<uint8_t> Tags;
  /// The addresses that operands name, other than as targets of branches.
  std::vector<uint64_t> References;

  /// A compiler could have made all of it, so it seems to hold no data.
  bool IsPlausible = true;
  /// Control cannot run off its end.
  bool IsClosed = false;
  /// It has nothing but no-ops and breakpoints.
  bool IsPadding = true;
  /// It learns its address by a call, so References is incomplete.
  bool FindsItself = false;
};

/// Whether any bytes of Code, if they were an operand, would name an address
/// that IsWanted. This is many times quicker than a sweep.
bool mayRefer(std::string_view Code, uint64_t Address, Abi In,
              const std::function<bool(uint64_t)> &IsWanted);

/// The size of the first instruction, or 0 if there is none.
unsigned sizeOfInstruction(std::string_view Code, Abi In);
/// Whether the first instruction makes a system call.
bool entersKernel(std::string_view Code, Abi In);
/// Whether the first instruction writes to each of its operands in memory.
bool storesTo(std::string_view Code, Abi In);
/// Whether the last instruction could be a call.
bool endsInCall(std::string_view Code, Abi In);
/// The first instruction, in Intel's syntax.
std::string disassemble(std::string_view Code, uint64_t Address, Abi In);

} // namespace mvx::arch

#endif // MVX_ARCH_X86_SWEEP_H
