//===- Slot.cpp - Room in the launcher for a container --------------------===//
//
// An empty container section, which slot.ld places after everything else and
// embedInLauncher() replaces.
//
//===----------------------------------------------------------------------===//

#include "runtime/abi/container.h"

[[gnu::section(".mvx"), gnu::used,
  gnu::retain]] alignas(mvx::abi::ProgramImageAlignment) static const
    char Slot[16] = {};

// Before malloc works, glibc takes memory from _end to the end of that page, to
// copy GLIBC_TUNABLES. The linker's own _end would lie in the container.
extern "C" {
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
alignas(4096) char _end[4096];
}
