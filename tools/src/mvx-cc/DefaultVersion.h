//===- DefaultVersion.h - GNU ld's --default-symver, for lld --------------===//
//
// The option gives a library's soname, as a version, to the exported symbols
// that have none. lld lacks it, and layout diversity needs lld. A version
// script does the same:
//
//     no script                   ->  libx.so.1 { global: *; };
//     { global: f; local: *; };   ->  libx.so.1 { global: f; local: *; };
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_CC_DEFAULTVERSION_H
#define MVX_TOOLS_MVX_CC_DEFAULTVERSION_H

#include "tools/src/mvx-cc/LinkLine.h"
#include "tools/src/mvx-cc/Plan.h"

namespace mvx::cc {

/// If \p Line has the option, replaces it and adds a step to \p J that writes
/// the script. \p Output is the library's name unless it has a soname.
void replaceDefaultVersion(LinkLine &Line, llvm::StringRef Output, Plan &P,
                           Job &J);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_DEFAULTVERSION_H
