//===- X86.h - What x86-64 and i386 share -----------------------*- C++ -*-===//

#ifndef MVX_ARCH_X86_X86_H
#define MVX_ARCH_X86_X86_H

#include "runtime/arch/Memory.h"

#include <cstddef>
#include <span>
#include <sys/types.h>
#include <sys/user.h>
#include <vector>

namespace mvx::arch {

/// A 64-bit tracer sees those of a 32-bit thread in this form too.
struct Registers : user_regs_struct {
  auto &ip() { return rip; }
  uint64_t ip() const { return rip; }
  auto &sp() { return rsp; }
  auto &result() { return rax; }
  /// Of the call in progress, and for the next instruction that makes one.
  auto &number() { return orig_rax; }
  auto &nextNumber() { return rax; }
  /// It is 0 only if they could not be read.
  uint32_t mode() const { return cs; }
  /// Also ends single steps.
  void resetMode(uint32_t Mode);
  /// Gives Value to the instruction of Size bytes that reads the time stamp
  /// counter, and steps past that.
  void emulateCounter(uint64_t Value, unsigned Size);
};
using Register = unsigned long long user_regs_struct::*;

/// Sets the Listed registers from the words at From. False if those cannot be
/// read.
bool loadRegisters(const Memory &Source, uint64_t From, unsigned Word,
                   std::span<const Register> Listed, Registers &At);

/// For PTRACE_PEEKUSER.
inline constexpr size_t IpOffset = offsetof(user_regs_struct, rip),
                        ResultOffset = offsetof(user_regs_struct, rax),
                        NumberOffset = offsetof(user_regs_struct, orig_rax);

inline constexpr unsigned CallInstructionSize = 2;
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

/// Whether a thread has come to the invalid address Ip by a return.
bool hasReturnedTo(const Memory &Source, uint64_t Ip, uint64_t Sp,
                   unsigned Word);

/// Whether the next few instructions have a billion for an operand.
bool usesBillion(const Memory &Source, uint64_t Ip);

} // namespace mvx::arch

#endif // MVX_ARCH_X86_X86_H
