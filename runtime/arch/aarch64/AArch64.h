//===- AArch64.h - What the monitor and a deputy know of it -----*- C++ -*-===//

#ifndef MVX_ARCH_AARCH64_AARCH64_H
#define MVX_ARCH_AARCH64_AARCH64_H

#include <cstdint>
#include <string_view>

namespace mvx::arch::aarch64 {

using namespace std::string_view_literals;

/// svc #0, and the udf #1 that replaces it in a guest's files.
inline constexpr auto Svc = "\x01\0\0\xd4"sv, CallTrap = "\x01\0\0\0"sv;
/// udf #2 ends the agent's wait for a turn: see runtime/agent/AArch64.S.
inline constexpr auto TurnTrap = "\x02\0\0\0"sv;
/// mov x8, #139; svc #0
inline constexpr auto SignalReturn = "\x68\x11\x80\xd2\x01\0\0\xd4"sv;

/// Offsets in a ucontext_t. A signal's frame has one after its siginfo_t.
inline constexpr uint64_t InfoSize = 128, StackInContext = 16,
                          MaskInContext = 40, RegistersInContext = 184,
                          VectorsInContext = 464, ContextSize = 4560;

} // namespace mvx::arch::aarch64

#endif // MVX_ARCH_AARCH64_AARCH64_H
