//===- Loader.h - What exec would do for a guest ----------------*- C++ -*-===//

#ifndef MVX_DEPUTY_GUEST_LOADER_H
#define MVX_DEPUTY_GUEST_LOADER_H

#include "runtime/deputy/guest/AddressSpace.h"

namespace mvx::deputy {

/// The mapping with the code that a signal handler returns to. Unwinders know
/// that by its `svc`, so it cannot have a trap. It is not executable instead.
inline constexpr const char *SignalPage = "[vdso]";

/// What the kernel remembers of a program, for /proc.
struct Bounds {
  Range Code, Arguments, Environment;
};

struct Loaded {
  uint64_t Entry, Sp;
  Bounds Where;
};

/// Maps the variant, its dynamic loader and its stack into a process that has
/// just been started.
Loaded load(const Order &Given, Core &Caller, AddressSpace &Space);

} // namespace mvx::deputy

#endif // MVX_DEPUTY_GUEST_LOADER_H
