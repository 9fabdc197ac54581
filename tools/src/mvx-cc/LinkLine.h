//===- LinkLine.h - The files that a link's arguments name ----------------===//
//
// A file can reach the linker by its path, by -l, or inside -Wl. This finds
// them as the linker will, and keeps every argument in its place, because order
// decides what --whole-archive and groups mean. A file with variants that
// arrives some other way, such as a linker script, fails on its guard symbol.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_CC_LINKLINE_H
#define MVX_TOOLS_MVX_CC_LINKLINE_H

#include "tools/src/files/InputFile.h"
#include "tools/src/mvx-cc/Request.h"

namespace mvx::cc {

struct LinkItem {
  /// What to tell clang, unless the item is replaced for each variant.
  Words Spelling;
  /// At most one of these is set.
  std::shared_ptr<InputFile> File = nullptr;
  const Source *Code = nullptr;
};

struct LinkLine {
  std::vector<LinkItem> Items;
  /// The paths of the linker scripts that -T and its relatives name.
  Words Scripts;
  /// Libraries that -l leaves to the compiler's or the linker's own folders.
  Words OtherLibraries;
  /// The file that the linker's --dependency-file names.
  std::string DependencyFile;
};

/// With \p Static, -l finds archives alone, whatever the arguments say.
llvm::Expected<LinkLine> readLinkLine(const Request &R, bool Static);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_LINKLINE_H
