//===- Embedded.h - The ordering library, for the monitor to carry --------===//

#ifndef MVX_ORDER_EMBEDDED_H
#define MVX_ORDER_EMBEDDED_H

#include <string_view>

namespace mvx::order {

/// The shared library for programs on glibc. It is empty if mvx was built
/// without glibc's headers for that word size.
std::string_view embeddedLibrary(unsigned WordSize);

} // namespace mvx::order

#endif
