//===- Unpack.h - Gives each variant its own copy of an input -------------===//
//
// An object becomes the variant's object, an archive becomes an archive of the
// variant's objects, and a library becomes the variant's library. The linker
// then resolves symbols as it always does.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_CC_UNPACK_H
#define MVX_TOOLS_MVX_CC_UNPACK_H

#include "tools/src/files/InputFile.h"
#include "tools/src/mvx-cc/Plan.h"

namespace mvx::cc {

/// Adds the steps to \p J, and returns for each variant the files that stand
/// for \p File, which has variants. Returns nothing where File itself will do.
/// \p IsSearched says that -l found it.
llvm::Expected<std::vector<Words>>
planUnpacking(const Request &R, const abi::Manifest &Build,
              const std::shared_ptr<InputFile> &File, bool IsSearched, Plan &P,
              Job &J);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_UNPACK_H
