//===- Compile.h - Plans the work on one source file ----------------------===//

#ifndef MVX_TOOLS_MVX_CC_COMPILE_H
#define MVX_TOOLS_MVX_CC_COMPILE_H

#include "tools/src/mvx-cc/Plan.h"

namespace mvx::cc {

/// Adds a job that compiles \p File, and returns each variant's object. A
/// header is precompiled instead, and has none.
llvm::Expected<Words> planVariantObjects(const Request &R,
                                         const abi::Manifest &Build,
                                         const Source &File, Plan &P);

/// The same job, ending with the one object that -c asks for.
llvm::Error planObject(const Request &R, const abi::Manifest &Build,
                       const Source &File, Plan &P);

/// Adds a job for -E, -M or -MM.
llvm::Error planPreprocessing(const Request &R, const abi::Manifest &Build,
                              const Source &File, Plan &P);

/// Lists \p File in \p Build if it gets no checks, and any bitcode that clang
/// is told to link into it.
void noteIfUnchecked(const Request &R, const Source &File,
                     abi::Manifest &Build);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_COMPILE_H
