//===- Packaging.h - Links that are part of a Debian package's build ------===//

#ifndef MVX_TOOLS_CC_PACKAGING_H
#define MVX_TOOLS_CC_PACKAGING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include <string>

namespace mvx::cc {

/// Fails if dpkg-buildpackage would leave out of Depends what one of the linked
/// \p Images needs. That is so for all but x86-64, unless it runs our
/// dpkg-shlibdeps.
llvm::Error checkPackaging(llvm::ArrayRef<std::string> Images);

} // namespace mvx::cc

#endif // MVX_TOOLS_CC_PACKAGING_H
