//===- Link.h - mvx-ld, which keeps the two stack directions apart --------===//

#ifndef MVX_TOOLS_MVX_CLANG_LINK_H
#define MVX_TOOLS_MVX_CLANG_LINK_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include <string>

namespace mvx {

/// Under this name, mvx-clang is the linker that it hands to stock clang.
inline constexpr llvm::StringLiteral LinkerWrapperName = "mvx-ld";
inline constexpr llvm::StringLiteral RealLinkerFlag = "--mvx-linker=";
/// Its value is the C library.
inline constexpr llvm::StringLiteral UpwardLinkFlag = "--mvx-upward=";

/// Runs the real linker and keeps its output only if every file that it loaded
/// suits the program's stack. Returns the exit status.
llvm::Expected<int> linkAndCheck(llvm::ArrayRef<std::string> Words);

} // namespace mvx

#endif // MVX_TOOLS_MVX_CLANG_LINK_H
