//===- Report.h - What a file holds, as JSON and as text ------------------===//
//
// The JSON is the report. The text is a rendering of the JSON, so the two
// cannot disagree. docs/formats.md describes the keys.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_INSPECT_REPORT_H
#define MVX_TOOLS_MVX_INSPECT_REPORT_H

#include "tools/src/files/InputFile.h"
#include "llvm/Support/JSON.h"

namespace mvx::inspect {

/// The version of the JSON. Adding a key does not change it.
inline constexpr int ReportVersion = 1;

llvm::Expected<llvm::json::Object> describeFile(const InputFile &File);

void printText(const llvm::json::Object &Report, llvm::StringRef Name,
               llvm::raw_ostream &OS);

} // namespace mvx::inspect

#endif // MVX_TOOLS_MVX_INSPECT_REPORT_H
