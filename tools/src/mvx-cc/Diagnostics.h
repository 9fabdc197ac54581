//===- Diagnostics.h - Shows what several compilers say, once -------------===//

#ifndef MVX_TOOLS_MVX_CC_DIAGNOSTICS_H
#define MVX_TOOLS_MVX_CC_DIAGNOSTICS_H

#include "tools/src/mvx-cc/Plan.h"
#include "llvm/ADT/StringSet.h"

namespace mvx::cc {

/// \p Text with each temporary file's name replaced by what it stands for.
std::string restoreNames(llvm::StringRef Text, const Aliases &Names);

/// Whether a linker's \p Output misses a private name of a sanitizer's runtime.
bool missesRuntimeName(llvm::StringRef Output);

/// Remembers the diagnostics of one job's commands.
class DiagnosticFilter {
public:
  /// The diagnostics in one command's \p Output that no earlier command gave.
  std::string keepNew(llvm::StringRef Output);

private:
  llvm::StringSet<> Seen;
};

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_DIAGNOSTICS_H
