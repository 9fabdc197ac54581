//===- Layout.h - Links variants that share no address --------------------===//
//
// --diversify=layout changes only the link. A trial link of each set of inputs
// shows which sections there are, a script is written for each variant from
// that, and the linked variants are checked against what the scripts promised.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_CC_LAYOUT_H
#define MVX_TOOLS_MVX_CC_LAYOUT_H

#include "tools/src/mvx-cc/LinkLine.h"
#include "tools/src/mvx-cc/Plan.h"

namespace mvx::cc {

/// Refuses a link that could not be given \p Build's layout.
llvm::Error checkLayoutLink(const Request &R, const abi::Manifest &Build,
                            const LinkLine &Line);

/// Plans one link of a variant's inputs with more arguments, and returns the
/// file that it writes. A quiet link prints nothing but its diagnostics.
using PlanLink = llvm::function_ref<std::string(unsigned Variant,
                                                const Words &More, bool Quiet)>;

/// The first variant that is linked from the same code as \p Variant.
unsigned firstWithSameCode(const abi::Manifest &Build, unsigned Variant);

/// Adds the links of a program or library to \p J, and returns their files.
/// Variants with the same code must be given the very same files.
Words planLayoutLinks(const abi::Manifest &Build, Plan &P, Job &J,
                      PlanLink Link);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_LAYOUT_H
