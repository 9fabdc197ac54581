//===- Plan.h - From our flags to a stock clang command -------------------===//

#ifndef MVX_TOOLS_MVX_CLANG_PLAN_H
#define MVX_TOOLS_MVX_CLANG_PLAN_H

#include "tools/src/common/ClangArguments.h"

namespace mvx {

/// From mvx-cc alone.
inline constexpr llvm::StringLiteral VariantFlag = "--mvx-variant";

/// Whether \p Arguments hold any flag that stock clang does not know.
bool usesOurFlags(const ClangArguments &Arguments);

bool usesDietLibc(const ClangArguments &Arguments);

/// The arguments that make stock clang do what \p Arguments ask for, or the
/// reason why it cannot be done.
llvm::Expected<std::vector<std::string>>
planClangArguments(const ClangArguments &Arguments);

} // namespace mvx

#endif // MVX_TOOLS_MVX_CLANG_PLAN_H
