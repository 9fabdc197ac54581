//===- Diversity.h - How far a linked file's variants differ --------------===//

#ifndef MVX_TOOLS_MVX_INSPECT_DIVERSITY_H
#define MVX_TOOLS_MVX_INSPECT_DIVERSITY_H

#include "tools/src/files/InputFile.h"
#include "llvm/Support/JSON.h"

namespace mvx::inspect {

/// Adds the key "diversity" to \p Report.
llvm::Error describeDiversity(const InputFile &File,
                              llvm::json::Object &Report);

/// Prints nothing without that key.
void printDiversity(const llvm::json::Object &Report, llvm::raw_ostream &OS);

} // namespace mvx::inspect

#endif // MVX_TOOLS_MVX_INSPECT_DIVERSITY_H
