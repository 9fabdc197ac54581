//===- Imports.h - What a program's variants need of libraries --*- C++ -*-===//
//
// ldd and dpkg-shlibdeps cannot see into a container. So a program shows the
// libraries, symbols and symbol versions that any of its variants needs, in the
// tables that a dynamically linked program would have. It names no interpreter,
// so the kernel starts the launcher directly and nothing acts on these tables.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CONTAINER_IMPORTS_H
#define MVX_CONTAINER_IMPORTS_H

#include "runtime/container/ElfFile.h"

#include <elf.h>
#include <map>

namespace mvx::container {

/// The contents of .dynstr, .dynsym, .gnu.version and .gnu.version_r.
struct DynamicTables {
  std::string Strings = std::string(1, '\0');
  std::string Symbols, Versions, VersionNeeds;
  /// How many libraries VersionNeeds lists.
  unsigned VersionedLibraries = 0;
  /// The entries of .dynamic that refer to Strings.
  std::vector<Elf64_Dyn> Entries;

  uint32_t addString(std::string_view Text);
};

/// Whether a variant needs what the tables cannot show: libraries of another
/// architecture, or an emulator.
bool hasHiddenNeeds(std::string_view Image);

/// Refers to the bytes of the variants that were added.
class Imports {
public:
  /// Variant is a 64-bit file.
  void add(const ElfFile &Variant);

  DynamicTables tables() const;

private:
  /// A library's name and one of its versions. Both are empty for no version.
  using Version = std::pair<std::string_view, std::string_view>;

  /// Returns the versions by the numbers that Variant gives them.
  std::map<uint16_t, Version> addVersions(const ElfFile &Variant);

  /// In the order in which a loader would search them.
  std::vector<std::string_view> Libraries;
  std::map<std::string_view, std::map<std::string_view, Elf64_Vernaux>> Needs;
  /// The binding and type of each symbol.
  std::map<std::pair<std::string_view, Version>, uint8_t> Symbols;
};

} // namespace mvx::container

#endif // MVX_CONTAINER_IMPORTS_H
