//===- Seccomp.h - Running a seccomp filter without the kernel --*- C++ -*-===//

#ifndef MVX_DEPUTY_GUEST_SECCOMP_H
#define MVX_DEPUTY_GUEST_SECCOMP_H

#include <cstdint>
#include <cstring>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <vector>

namespace mvx::deputy {

/// The filter's answer. It knows only the instructions that the monitor uses,
/// and kills for any other.
inline uint32_t runFilter(const std::vector<sock_filter> &Code,
                          const seccomp_data &Data) {
  uint32_t Value = 0;
  for (size_t At = 0; At < Code.size(); ++At) {
    auto [Kind, IfSo, IfNot, Operand] = Code[At];
    switch (Kind) {
    case BPF_RET:
      return Operand;
    case BPF_LD | BPF_W | BPF_ABS:
      std::memcpy(&Value,
                  reinterpret_cast<const char *>(&Data) +
                      (Operand & -4) % sizeof(Data),
                  sizeof(Value));
      break;
    case BPF_ALU | BPF_AND:
      Value &= Operand;
      break;
    case BPF_JMP | BPF_JA:
      At += Operand;
      break;
    case BPF_JMP | BPF_JEQ:
      At += Value == Operand ? IfSo : IfNot;
      break;
    case BPF_JMP | BPF_JGE:
      At += Value >= Operand ? IfSo : IfNot;
      break;
    case BPF_JMP | BPF_JGT:
      At += Value > Operand ? IfSo : IfNot;
      break;
    case BPF_JMP | BPF_JSET:
      At += Value & Operand ? IfSo : IfNot;
      break;
    default:
      return SECCOMP_RET_KILL_PROCESS;
    }
  }
  return SECCOMP_RET_KILL_PROCESS;
}

} // namespace mvx::deputy

#endif // MVX_DEPUTY_GUEST_SECCOMP_H
