//===- Abi.h - The ABIs, and the numbers of their calls ---------*- C++ -*-===//

#ifndef MVX_ARCH_ABI_H
#define MVX_ARCH_ABI_H

#include <array>
#include <cstdint>
#include <string_view>

namespace mvx::arch {

enum class Abi : uint8_t { X86_64, I386, AArch64 };
/// Those that the monitor's own host runs. Only a follower can have another.
inline constexpr std::array Abis = {Abi::X86_64, Abi::I386};
inline constexpr std::array AllAbis = {Abi::X86_64, Abi::I386, Abi::AArch64};
/// The monitor's own.
inline constexpr Abi Native = Abi::X86_64;

/// As in a manifest.
constexpr std::string_view nameOf(Abi Which) {
  return std::array{"x86_64", "i386", "aarch64"}[unsigned(Which)];
}

inline constexpr int NoNumber = -1;
int numberOf(Abi Which, std::string_view Call);

} // namespace mvx::arch

#endif // MVX_ARCH_ABI_H
