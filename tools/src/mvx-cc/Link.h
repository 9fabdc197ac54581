//===- Link.h - Plans a link ----------------------------------------------===//

#ifndef MVX_TOOLS_MVX_CC_LINK_H
#define MVX_TOOLS_MVX_CC_LINK_H

#include "tools/src/mvx-cc/Plan.h"

namespace mvx::cc {

/// Adds a job for each source, and then the link.
llvm::Error planLink(const Request &R, Plan &P);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_LINK_H
