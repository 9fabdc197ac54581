//===- References.h - Instructions that name a function ---------*- C++ -*-===//

#ifndef MVX_ARCH_X86_REFERENCES_H
#define MVX_ARCH_X86_REFERENCES_H

#include "runtime/arch/Memory.h"

#include <vector>

namespace mvx::arch {

/// The places in Code, which is at Address, that call Function, jump to it or
/// load its address. Nothing is decoded: five bytes hardly match by chance.
inline std::vector<uint64_t>
findReferences(std::string_view Code, uint64_t Address, uint64_t Function) {
  constexpr size_t Size = 5;
  std::vector<uint64_t> Found;
  for (size_t At = 0; At + Size <= Code.size(); ++At) {
    uint8_t First = Code[At];
    bool IsBranch = First == 0xe8 || First == 0xe9 ||
                    (At && Code[At - 1] == 0x0f && (First & 0xf0) == 0x80);
    bool IsLea = At && Code[At - 1] == '\x8d' && (First & 0xc7) == 0x05;
    bool IsMove = (First & 0xf8) == 0xb8;
    if (!IsBranch && !IsLea && !IsMove)
      continue;
    uint64_t Base = IsMove ? 0 : Address + At + Size;
    if (Base + loadSigned(Code, At + 1, 4) == Function)
      Found.push_back(Address + At);
  }
  return Found;
}

} // namespace mvx::arch

#endif // MVX_ARCH_X86_REFERENCES_H
