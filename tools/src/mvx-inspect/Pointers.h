//===- Pointers.h - What a changed code pointer can reach -----------------===//
//
// An error can change a pointer without knowing any address: it overwrites the
// low byte, or adds an offset. The change is the same in every variant, and
// goes unnoticed only if it lands on an instruction in all of them.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_INSPECT_POINTERS_H
#define MVX_TOOLS_MVX_INSPECT_POINTERS_H

#include "llvm/Support/JSON.h"

namespace mvx::inspect {

/// The farthest offset that is tried, in either direction.
inline constexpr int MaxOffset = 1024;

/// Compares the linked files \p Images. docs/formats.md has the keys.
llvm::Expected<llvm::json::Object>
comparePointers(llvm::ArrayRef<std::string> Images);

} // namespace mvx::inspect

#endif // MVX_TOOLS_MVX_INSPECT_POINTERS_H
