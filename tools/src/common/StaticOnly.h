//===- StaticOnly.h - Build systems that expect shared libraries ----------===//

#ifndef MVX_TOOLS_COMMON_STATICONLY_H
#define MVX_TOOLS_COMMON_STATICONLY_H

#include "tools/src/common/ClangArguments.h"
#include <optional>

namespace mvx {

/// In a build on diet libc, makes libtool and CMake do with archives. Returns
/// the exit status if \p Arguments are their question or their link. \p Name is
/// the running program's.
std::optional<llvm::Expected<int>>
standInForSharedLibraries(llvm::ArrayRef<ClangArgument> Arguments,
                          llvm::StringRef Name);

} // namespace mvx

#endif // MVX_TOOLS_COMMON_STATICONLY_H
