//===- Layout.h - Audits the layouts of a file's variants -----------------===//

#ifndef MVX_TOOLS_MVX_INSPECT_LAYOUT_H
#define MVX_TOOLS_MVX_INSPECT_LAYOUT_H

#include "runtime/container/Container.h"
#include "llvm/Support/JSON.h"

namespace mvx::inspect {

/// Adds the key "layout" to \p Report if it describes a program or a library
/// with several variants, whatever their mode.
llvm::Error describeLayout(const container::Record &Contents,
                           llvm::json::Object &Report);

/// Prints the audit if the mode is layout.
void printLayout(const llvm::json::Object &Report, unsigned Indent,
                 llvm::raw_ostream &OS);

} // namespace mvx::inspect

#endif // MVX_TOOLS_MVX_INSPECT_LAYOUT_H
