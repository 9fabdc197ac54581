//===- Image.h - The last step of a link with --libc=system ---------------===//

#ifndef MVX_TOOLS_MVX_CLANG_IMAGE_H
#define MVX_TOOLS_MVX_CLANG_IMAGE_H

#include "llvm/Support/Error.h"

namespace mvx {

/// Shortens the calls in the linked file at \p Path, and checks that a program
/// exports its runtime. Errors call the file \p Name.
llvm::Error finishImage(llvm::StringRef Path, llvm::StringRef Name);

} // namespace mvx

#endif // MVX_TOOLS_MVX_CLANG_IMAGE_H
