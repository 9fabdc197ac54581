//===- Files.h - Whole files in and out -----------------------------------===//

#ifndef MVX_TOOLS_FILES_FILES_H
#define MVX_TOOLS_FILES_FILES_H

#include "llvm/Support/Error.h"
#include <string>
#include <vector>

namespace mvx {

/// "-" is the standard input.
llvm::Expected<std::string> readFile(llvm::StringRef Path);

llvm::Expected<std::vector<std::string>>
readFiles(llvm::ArrayRef<std::string> Paths);

/// Replaces \p Path in one step. "-" is the standard output.
llvm::Error writeFile(llvm::StringRef Path, llvm::StringRef Contents,
                      bool Executable = false);

} // namespace mvx

#endif // MVX_TOOLS_FILES_FILES_H
