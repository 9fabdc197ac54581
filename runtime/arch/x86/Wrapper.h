//===- Wrapper.h - Meeting the monitor after a function ---------*- C++ -*-===//
//
// The start of a function is replaced by a jump to a wrapper, which calls the
// function through a copy of the replaced instructions:
//
//     f: push %r15        =>   f: jmp 1f      1: call 2f
//        mov %r8d, %r15d                         meet, if the result is above 0
//        push %r14             3: push %r14      ret
//                                             2: push %r15
//                                                mov %r8d, %r15d
//                                                jmp 3b
//
// Unlike a symbol in a preloaded library, that catches the calls from within
// the function's own library, however that was linked or loaded.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ARCH_X86_WRAPPER_H
#define MVX_ARCH_X86_WRAPPER_H

#include "runtime/arch/Arch.h"

#include <optional>

namespace mvx::arch {

struct Wrapping {
  /// What replaces the start of the function, and the wrapper.
  std::string Patch, Wrapper;
};

/// For the function at Address, which has this Code, at most seven arguments of
/// a word each, and an int for a result. The wrapper will be at Start. It meets
/// for Reason, with the function's second and third arguments. Nothing if the
/// function starts with an instruction that depends on its place.
std::optional<Wrapping> wrapFunction(const Arch &Machine, std::string_view Code,
                                     uint64_t Address, uint64_t Start,
                                     uint32_t Reason);

/// If Ip follows one of a wrapper's two calls, how many words lie on the stack
/// below its return address. Otherwise 0.
unsigned depthOfWrapper(const Memory &Source, uint64_t Ip, unsigned Word);

} // namespace mvx::arch

#endif // MVX_ARCH_X86_WRAPPER_H
