//===- Checks.h - A variant's checks and predicted load -------------------===//

#ifndef MVX_TOOLS_MVX_INSPECT_CHECKS_H
#define MVX_TOOLS_MVX_INSPECT_CHECKS_H

#include "runtime/container/Container.h"
#include "llvm/Support/JSON.h"

namespace mvx::inspect {

/// Adds the key "checks" to each of \p Variants that has a sanitizer.
llvm::Error describeChecks(const container::Record &Contents,
                           llvm::json::Array &Variants);

void printChecks(const llvm::json::Object &Variant, unsigned Indent,
                 llvm::raw_ostream &OS);

} // namespace mvx::inspect

#endif // MVX_TOOLS_MVX_INSPECT_CHECKS_H
