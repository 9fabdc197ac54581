//===- Padding.h - Objects that hold only padding -------------------------===//

#ifndef MVX_TOOLS_MVX_CC_PADDING_H
#define MVX_TOOLS_MVX_CC_PADDING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include <string>
#include <vector>

namespace mvx::cc {

struct Gap {
  /// The output section.
  std::string Section;
  uint64_t Size;
};

/// The name that orders the gap. It does not reach the linked file.
std::string nameOfGap(size_t Index);

/// ELF objects with a section for each gap.
std::vector<std::string> makePadding(llvm::ArrayRef<Gap> Gaps,
                                     llvm::StringRef Architecture);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_PADDING_H
