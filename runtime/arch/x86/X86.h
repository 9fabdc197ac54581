//===- X86.h - What x86-64 and i386 share -----------------------*- C++ -*-===//

#ifndef MVX_ARCH_X86_X86_H
#define MVX_ARCH_X86_X86_H

#include "runtime/arch/Memory.h"
#include "runtime/arch/Registers.h"

#include <cstddef>
#include <span>
#include <sys/types.h>
#include <vector>

namespace mvx::arch {

/// Also ends single steps.
void resetMode(Registers &At, uint32_t Mode);
/// Gives Value to the instruction of Size bytes that reads the time stamp
/// counter, and steps past that.
void emulateCounter(Registers &At, uint64_t Value, unsigned Size);

inline constexpr std::string_view ReturnInstruction = "\xc3",
                                  HaltInstruction = "\xf4";

/// The stack pointer with which a function starts, if the interrupted code had
/// Sp, and Size bytes go on the stack, of which the return address is first.
uint64_t pushFrame(uint64_t Sp, size_t Size, unsigned Word);

inline uint64_t readCounter() { return __builtin_ia32_rdtsc(); }
/// The size of the rdtsc or rdtscp at Ip, or 0.
unsigned counterInstructionSize(const Memory &Source, uint64_t Ip);

/// An instruction whose last four bytes are the distance from its end to To.
std::string relative(std::string_view Opcode, uint64_t At, uint64_t To);

/// What replaces the direct call or tail call of Function that Code, at Ip,
/// starts with, so that it does nothing. Empty if there is none.
inline std::string_view withoutCall(std::string_view Code, uint64_t Ip,
                                    uint64_t Function) {
  constexpr char Call = '\xe8', Jump = '\xe9';
  constexpr std::string_view Nothing = "\x90\x90\x90\x90\x90";
  if (Code.size() < Nothing.size() || (Code[0] != Call && Code[0] != Jump) ||
      Ip + Nothing.size() + loadSigned(Code, 1, 4) != Function)
    return {};
  return Code[0] == Call ? Nothing : ReturnInstruction;
}

/// Whether the next few instructions have a billion for an operand.
bool usesBillion(const Memory &Source, uint64_t Ip);

} // namespace mvx::arch

#endif // MVX_ARCH_X86_X86_H
