//===- ElfFile.h - A checked view of an ELF file ----------------*- C++ -*-===//
//
// The little of ELF that containers need, for both word sizes and without
// LLVM. parse() checks every range, so what it returns is safe to use.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CONTAINER_ELFFILE_H
#define MVX_CONTAINER_ELFFILE_H

#include "runtime/container/Result.h"

#include <cstdint>
#include <string_view>
#include <vector>

namespace mvx::container {

struct ElfSection {
  std::string_view Name;
  uint32_t Type = 0;
  uint64_t Flags = 0;
  uint64_t Address = 0;
  uint64_t Size = 0;
  uint32_t Link = 0;
  /// Empty for a section that takes no room in the file.
  std::string_view Bytes;
  /// Where the section's header lies in the file.
  uint64_t HeaderOffset = 0;
};

struct ElfSegment {
  uint32_t Type = 0;
  uint64_t Address = 0;
  std::string_view Bytes;
  uint64_t HeaderOffset = 0;
  uint32_t Flags = 0;
  /// In memory.
  uint64_t Size = 0;
  uint64_t Alignment = 0;
};

/// Refers to the bytes that it was parsed from.
struct ElfFile {
  bool Is64Bit = false;
  uint16_t Type = 0;
  uint16_t Machine = 0;
  std::vector<ElfSection> Sections;
  std::vector<ElfSegment> Segments;

  /// Whether Bytes starts as a little-endian ELF file does.
  static bool hasMagic(std::string_view Bytes);
  static Result<ElfFile> parse(std::string_view Bytes);

  const ElfSection *findSection(std::string_view Name) const;
  const ElfSection *findSectionOfType(uint32_t Type) const;

  /// The string at Offset in the table that Section links to.
  std::string_view stringOf(const ElfSection &Section, uint64_t Offset) const;

  /// Empty if the file has none.
  std::string_view buildId() const;

  /// The strings of the dynamic entries with this tag, such as DT_NEEDED.
  std::vector<std::string_view> dynamicStrings(int64_t Tag) const;
};

} // namespace mvx::container

#endif // MVX_CONTAINER_ELFFILE_H
