//===- Unrepeatable.h - Instructions that cannot be replayed ----*- C++ -*-===//
//
// rdrand, rdseed and rdpid give each variant a value of its own, and cannot be
// trapped. The monitor can only name them when the variants have parted.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ARCH_X86_UNREPEATABLE_H
#define MVX_ARCH_X86_UNREPEATABLE_H

#include "runtime/arch/Arch.h"

namespace mvx::arch {

/// The offsets in Code of all bytes that would be such an instruction, if an
/// instruction began there. This is quick.
std::vector<size_t> findUnrepeatable(std::string_view Code);

/// Code starts with an instruction. Returns the name of the one that reaches
/// over Offset, if it is such an instruction, and otherwise null.
const char *nameOfUnrepeatable(std::string_view Code, size_t Offset, Abi In);

} // namespace mvx::arch

#endif // MVX_ARCH_X86_UNREPEATABLE_H
