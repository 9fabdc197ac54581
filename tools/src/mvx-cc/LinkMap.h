//===- LinkMap.h - Reads the map that lld writes --------------------------===//

#ifndef MVX_TOOLS_MVX_CC_LINKMAP_H
#define MVX_TOOLS_MVX_CC_LINKMAP_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include <vector>

namespace mvx::cc {

/// Its strings point into the map's text.
struct MappedSection {
  /// As lld prints it: PATH, ARCHIVE(MEMBER) or <internal>.
  llvm::StringRef File;
  llvm::StringRef Name;
  uint64_t Address = 0, Size = 0, Alignment = 1;
};

struct MappedOutput {
  llvm::StringRef Name;
  /// In the order of their addresses.
  std::vector<MappedSection> Inputs;
};

llvm::Expected<std::vector<MappedOutput>> parseLinkMap(llvm::StringRef Text);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_LINKMAP_H
