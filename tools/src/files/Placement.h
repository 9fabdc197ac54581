//===- Placement.h - Where a linked file puts its functions and globals ---===//

#ifndef MVX_TOOLS_FILES_PLACEMENT_H
#define MVX_TOOLS_FILES_PLACEMENT_H

#include "runtime/abi/layout.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace mvx {

struct PlacedSymbol {
  /// Names the same function or global in every variant.
  std::string Identity;
  llvm::StringRef Name, Section;
  /// For a thread-local variable, its address in the image's template.
  uint64_t Address = 0, Size = 0;
};

struct PlacedSegment {
  abi::AddressRange Range;
  /// ELF's PF_R, PF_W and PF_X.
  uint32_t Flags = 0;
};

/// Refers to the bytes that it was read from.
struct Placement {
  /// Whether it runs at the addresses that it was linked for.
  bool IsFixed = false;
  std::vector<PlacedSegment> Segments;
  /// Functions and variables that have a size, by section and then by address.
  /// In a stripped file, only those that it exports.
  std::vector<PlacedSymbol> Symbols;
  bool IsStripped = false;

  static llvm::Expected<Placement> read(llvm::StringRef Bytes);
};

} // namespace mvx

#endif // MVX_TOOLS_FILES_PLACEMENT_H
