//===- Execute.h - Carries out a plan -------------------------------------===//

#ifndef MVX_TOOLS_MVX_CC_EXECUTE_H
#define MVX_TOOLS_MVX_CC_EXECUTE_H

#include "tools/src/mvx-cc/Plan.h"

namespace mvx::cc {

/// Returns the exit status. The plan's folder is gone afterwards, however the
/// work ended; if a signal ended it, this process dies of the same signal.
llvm::Expected<int> execute(Plan &P, llvm::StringRef ProgramName);

/// Prints "NAME: error: ..." for each error in \p Problem.
void report(llvm::Error Problem, llvm::StringRef ProgramName);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_EXECUTE_H
