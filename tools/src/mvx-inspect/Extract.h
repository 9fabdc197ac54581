//===- Extract.h - Writes variants out as plain files ---------------------===//

#ifndef MVX_TOOLS_MVX_INSPECT_EXTRACT_H
#define MVX_TOOLS_MVX_INSPECT_EXTRACT_H

#include "tools/src/files/InputFile.h"
#include "llvm/Support/JSON.h"

namespace mvx::inspect {

/// Writes FOLDER/variant0, variant1, ... and manifest.json, which is \p Report
/// with those names. Each member of an archive or of a merged object gets a
/// folder inside \p Folder, named by its place.
llvm::Error extract(const InputFile &File, llvm::json::Object &Report,
                    llvm::StringRef Folder);

} // namespace mvx::inspect

#endif // MVX_TOOLS_MVX_INSPECT_EXTRACT_H
