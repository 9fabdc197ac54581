//===- Architectures.h - One command line for x86-64 and AArch64 ----------===//
//
// The user's flags are written for x86-64. With --diversify=arch, every second
// variant is compiled from them for AArch64.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_CC_ARCHITECTURES_H
#define MVX_TOOLS_MVX_CC_ARCHITECTURES_H

#include "tools/src/mvx-cc/Request.h"

namespace mvx::cc {

bool mixesArchitectures(const abi::Manifest &Build);

/// The value of VariantInfo::Architecture for that variant.
std::string architectureFor(const abi::Manifest &Build, unsigned Variant);

/// \p Arguments for a variant like \p Traits, so that correct C gives the same
/// results in all variants.
Words forArchitecture(const abi::VariantInfo &Traits, const Words &Arguments);

/// What to tell the user when \p Failed, a command, was for AArch64.
std::optional<llvm::StringRef> explainForeignFailure(const Words &Failed);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_ARCHITECTURES_H
