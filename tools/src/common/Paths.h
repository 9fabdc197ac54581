//===- Paths.h - Where the parts of mvx and LLVM are ----------------------===//
//
// Our own parts are found relative to the running program, so that the tree
// can be moved. LLVM stays where the distribution put it.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_COMMON_PATHS_H
#define MVX_TOOLS_COMMON_PATHS_H

#include "llvm/ADT/Twine.h"
#include <string>

namespace mvx {

/// A program in our bin/, such as "mvx-clang".
std::string binPath(const llvm::Twine &Name);

/// A file under our lib/mvx/, such as "mvx-passes.so".
std::string libPath(const llvm::Twine &Name);

/// One of stock LLVM's programs, such as "clang" or "ld.lld".
std::string llvmToolPath(const llvm::Twine &Name);

} // namespace mvx

#endif // MVX_TOOLS_COMMON_PATHS_H
