//===- Meaning.h - Calls of different ABIs that mean the same ---*- C++ -*-===//
//
// A record and a reply depend on no word size or layout, but they do name a
// row. The C libraries of two ABIs often choose different rows for one purpose:
//
//     x86-64    unlink("a")                  time(0)
//     AArch64   unlinkat(AT_FDCWD, "a", 0)   clock_gettime(5, &now)
//
// So variants of different ABIs compare the *meanings* of their calls: the
// records of the most general calls that do the same. Synonyms.def has those.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SYSCALLS_MEANING_H
#define MVX_SYSCALLS_MEANING_H

#include "runtime/syscalls/Outputs.h"

namespace mvx::syscalls {

/// Of a call that was Made through this ABI.
Record meaningOf(Record Made, Abi Which);

/// What a call with the same meaning as the one that gave Answer would have
/// returned and written.
Reply translate(Reply Answer, const Call &Skipped);

} // namespace mvx::syscalls

#endif // MVX_SYSCALLS_MEANING_H
