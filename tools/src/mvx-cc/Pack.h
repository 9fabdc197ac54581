//===- Pack.h - Wraps linked variants in one file -------------------------===//

#ifndef MVX_TOOLS_MVX_CC_PACK_H
#define MVX_TOOLS_MVX_CC_PACK_H

#include "runtime/abi/manifest.h"
#include "llvm/Support/Error.h"

namespace mvx::cc {

/// A copy of the launcher that holds \p Images, with a build ID of its own.
llvm::Expected<std::string> makeProgram(const abi::Manifest &Build,
                                        std::vector<std::string> &Images);

/// Writes the object that gives a library its container to \p Carrier, and what
/// copyLinked() must add to that library to \p DebugInfo.
llvm::Error packLibrary(const abi::Manifest &Build,
                        std::vector<std::string> &Images,
                        llvm::StringRef Carrier, llvm::StringRef DebugInfo);

/// Copies a linker's output. \p DebugInfo is from packLibrary(), or is empty.
llvm::Error copyLinked(llvm::StringRef From, llvm::StringRef DebugInfo,
                       llvm::StringRef To);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_PACK_H
