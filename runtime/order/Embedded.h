//===- Embedded.h - The ordering library, for the monitor to carry --------===//

#ifndef MVX_ORDER_EMBEDDED_H
#define MVX_ORDER_EMBEDDED_H

#include "runtime/arch/Abi.h"

namespace mvx::order {

/// The shared library for programs on glibc. It is empty if mvx was built
/// without glibc's headers for that ABI.
std::string_view embeddedLibrary(arch::Abi Which);

} // namespace mvx::order

#endif
