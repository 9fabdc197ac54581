//===- X86.cpp - What x86-64 and i386 share -------------------------------===//

#include "runtime/arch/x86/X86.h"

namespace mvx::arch {

void Registers::resetMode(uint32_t Mode) {
  constexpr uint64_t TrapFlag = 0x100;
  cs = Mode;
  eflags &= ~TrapFlag;
}

void Registers::emulateCounter(uint64_t Value, unsigned Size) {
  rax = uint32_t(Value);
  rdx = Value >> 32;
  if (Size == 3)
    rcx = 0; // rdtscp also names the processor.
  rip += Size;
}

bool loadRegisters(const Memory &Source, uint64_t From, unsigned Word,
                   std::span<const Register> Listed, Registers &At) {
  std::string Words = Source.fetch({From}, Listed.size() * Word);
  if (Words.size() != Listed.size() * Word)
    return false;
  for (size_t I = 0; I != Listed.size(); ++I)
    At.*Listed[I] = loadUnsigned(Words, I * Word, Word);
  return true;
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

/// A return leaves its target below SP, and a call its origin at SP.
bool hasReturnedTo(const Memory &Source, uint64_t Ip, uint64_t Sp,
                   unsigned Word) {
  bool IsNullCall =
      !Ip && !Source.fetch({Source.fetchNumber({Sp}, Word)}, 1).empty();
  return !IsNullCall && Source.fetchNumber({Sp - Word}, Word) == Ip;
}

bool usesBillion(const Memory &Source, uint64_t Ip) {
  return Source.fetch({Ip}, 24).find(encode(1'000'000'000, 4)) !=
         std::string::npos;
}

} // namespace mvx::arch
