//===- Registers.h - A stopped thread's registers ---------------*- C++ -*-===//
//
// One value serves every architecture, and has the same bytes on every host.
// Only the part for the thread's own family is in use.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ARCH_REGISTERS_H
#define MVX_ARCH_REGISTERS_H

#include <cstdint>

namespace mvx::arch {

// NOLINTBEGIN(readability-identifier-naming): these are the processors' names.
/// As ptrace gives them. A 64-bit tracer sees a 32-bit thread's in this form.
struct X86Registers {
  uint64_t r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi,
      rdi, orig_rax, rip, cs, eflags, rsp, ss, fs_base, gs_base, ds, es, fs, gs;
};

/// As in a signal's frame.
struct ArmContext {
  uint64_t x0, x1, x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15,
      x16, x17, x18, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, x30,
      xsp, pc, pstate;
};

struct ArmRegisters : ArmContext {
  static constexpr uint32_t Mode = 0xa64;
  /// The call in progress, and its first argument, which the result replaces.
  uint64_t syscallno, orig_x0;
  uint64_t arm_mode;
};
// NOLINTEND(readability-identifier-naming)

/// As a call's number, makes the kernel execute nothing and restart nothing.
inline constexpr uint64_t NoCall = -1;

struct Registers : X86Registers, ArmRegisters {
  uint64_t &ip() { return arm_mode ? pc : rip; }
  uint64_t ip() const { return arm_mode ? pc : rip; }
  uint64_t &sp() { return arm_mode ? xsp : rsp; }
  uint64_t &result() { return arm_mode ? x0 : rax; }
  /// Of the call in progress, and for the next instruction that makes one.
  uint64_t &number() { return arm_mode ? syscallno : orig_rax; }
  uint64_t &nextNumber() { return arm_mode ? x8 : rax; }
  /// It is 0 only if they could not be read.
  uint32_t mode() const { return arm_mode ? arm_mode : cs; }

  /// That of the instruction that makes a call.
  unsigned callSize() const { return arm_mode ? 4 : 2; }
  /// Drops the call in progress, and goes back to make it again.
  void repeatCall() {
    nextNumber() = number();
    number() = NoCall;
    x0 = orig_x0;
    ip() -= callSize();
  }
};
using Register = uint64_t Registers::*;

} // namespace mvx::arch

#endif // MVX_ARCH_REGISTERS_H
