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
