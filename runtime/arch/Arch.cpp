//===- Arch.cpp - What all architectures share ----------------------------===//

#include "runtime/arch/Arch.h"

namespace mvx::arch {

Abi findAbi(uint32_t Arch::*Field, uint32_t Value) {
  for (Abi Which : AllAbis)
    if (archOf(Which).*Field == Value)
      return Which;
  return Native;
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

/// On x86, a return leaves its target below SP, and a call its origin at SP.
bool hasReturnedHere(const Arch &Machine, const Memory &Source, Registers At) {
  if (Machine.Link)
    return At.*Machine.Link == At.ip();
  unsigned Word = Machine.WordSize;
  bool IsNullCall =
      !At.ip() &&
      !Source.fetch({Source.fetchNumber({At.sp()}, Word)}, 1).empty();
  return !IsNullCall && Source.fetchNumber({At.sp() - Word}, Word) == At.ip();
}

uint64_t translateFlags(uint64_t Flags, Abi From, Abi To) {
  const auto &Old = archOf(From).OpenFlags, &New = archOf(To).OpenFlags;
  uint64_t Removed = 0, Added = 0;
  for (size_t I = 0; I != Old.size(); ++I)
    if (Flags & Old[I]) {
      Removed |= Old[I];
      Added |= New[I];
    }
  return (Flags & ~Removed) | Added;
}

} // namespace mvx::arch
