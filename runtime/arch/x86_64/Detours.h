//===- Detours.h - Code that changes where memory is mapped -----*- C++ -*-===//

#ifndef MVX_ARCH_X86_64_DETOURS_H
#define MVX_ARCH_X86_64_DETOURS_H

#include "runtime/arch/Arch.h"

#include <optional>

namespace mvx::arch {

/// mov $9, %eax
inline constexpr std::string_view SetMapNumber("\xb8\x09\0\0\0", 5);

/// The offset of that instruction in glibc's mmap. A jump can replace it.
inline std::optional<size_t> findMapSite(std::string_view Code) {
  // syscall; cmp $-4096, %rax
  constexpr std::string_view Call("\x0f\x05\x48\x3d\x00\xf0\xff\xff", 8);
  size_t At = Code.find(std::string(SetMapNumber) += Call);
  return At == Code.npos ? std::nullopt : std::optional(At);
}

inline std::string nearJump(uint64_t From, uint64_t To) {
  return relative("\xe9", From, To);
}

/// What that jump leads to, for the address Start. A request for plain memory
/// gets the word at Next as its hint, or the word after that if it is for Large
/// bytes or more. The word moves on, and leaves a page free.
inline std::string hintingMap(uint64_t Start, uint64_t Next, uint32_t Large,
                              uint64_t Site) {
  auto Unless = [](const std::string &Test, const std::string &Rest) {
    return Test + '\x75' + char(Rest.size()) + Rest; // jne
  };
  std::string Code = "\x48\xb8" + encode(Next, 8); // movabs $Next, %rax
  Code += "\x48\x81\xfe" + encode(Large, 4);       // cmp $Large, %rsi
  Code += "\x72\x04\x48\x83\xc0\x08";              // jb 1f; add $8, %rax; 1:
  Code += "\x48\x8d\xbe" + encode(4096, 4);        // lea 4096(%rsi), %rdi
  Code += "\xf0\x48\x0f\xc1\x38";                  // lock xadd %rdi, (%rax)
  Code = Unless("\x83\xfa\x03", Code);     // cmp $PROT_READ | PROT_WRITE, %edx
  Code = Unless("\x41\x83\xfa\x22", Code); // cmp $private | anonymous, %r10d
  Code = Unless("\x48\x85\xff", Code);     // test %rdi, %rdi
  Code += SetMapNumber;
  return Code + nearJump(Start + Code.size(), Site + SetMapNumber.size());
}

} // namespace mvx::arch

#endif // MVX_ARCH_X86_64_DETOURS_H
