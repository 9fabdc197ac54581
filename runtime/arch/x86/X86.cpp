//===- X86.cpp - What x86-64 and i386 share -------------------------------===//

#include "runtime/arch/x86/X86.h"

namespace mvx::arch {

void resetMode(Registers &At, uint32_t Mode) {
  constexpr uint64_t TrapFlag = 0x100;
  At.cs = Mode;
  At.eflags &= ~TrapFlag;
}

void emulateCounter(Registers &At, uint64_t Value, unsigned Size) {
  At.rax = uint32_t(Value);
  At.rdx = Value >> 32;
  if (Size == 3)
    At.rcx = 0; // rdtscp also names the processor.
  At.rip += Size;
}

uint64_t pushFrame(uint64_t Sp, size_t Size, unsigned Word) {
  constexpr uint64_t RedZone = 128, Alignment = 16;
  return (Sp - RedZone - Size) / Alignment * Alignment - Word;
}

unsigned counterInstructionSize(const Memory &Source, uint64_t Ip) {
  std::string Code = Source.fetch({Ip}, 3);
  return Code.starts_with("\x0f\x31") ? 2 : Code == "\x0f\x01\xf9" ? 3 : 0;
}

std::string relative(std::string_view Opcode, uint64_t At, uint64_t To) {
  return std::string(Opcode) + encode(To - (At + Opcode.size() + 4), 4);
}

bool usesBillion(const Memory &Source, uint64_t Ip) {
  return Source.fetch({Ip}, 24).find(encode(1'000'000'000, 4)) !=
         std::string::npos;
}

} // namespace mvx::arch
