//===- DependencyFile.h - The union of several dependency files -----------===//

#ifndef MVX_TOOLS_MVX_CC_DEPENDENCYFILE_H
#define MVX_TOOLS_MVX_CC_DEPENDENCYFILE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include <string>

namespace mvx::cc {

/// One rule in clang's form, with the first of \p Texts' targets, and with the
/// prerequisites of all of them and \p MoreFiles. \p Phony is -MP.
std::string mergeDependencies(llvm::ArrayRef<std::string> Texts,
                              llvm::ArrayRef<std::string> MoreFiles,
                              bool Phony);

/// \p Path as a word in a Makefile.
std::string escapeForMake(llvm::StringRef Path);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_DEPENDENCYFILE_H
