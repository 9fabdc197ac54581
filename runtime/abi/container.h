//===- container.h - How variants are stored in one ELF file ----*- C++ -*-===//
//
// An object, shared library or program that mvx-cc writes is an ELF file with
// one more section, ".mvx". The section is allocated, because llvm-strip drops
// every section that is not. It holds records, each of which knows its own
// size and refers to nothing outside itself, so `ld -r` may concatenate them:
//
//     RecordHeader | Entry[EntryCount] | the entries' bytes ...
//
// Numbers are little-endian. Checksums are CRC-32C. docs/formats.md is the
// reference. This layout is released: add entry types, and change nothing.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ABI_CONTAINER_H
#define MVX_ABI_CONTAINER_H

#include <cstdint>

namespace mvx::abi {

inline constexpr char ContainerSection[] = ".mvx";
/// A linked file's debug information: see runtime/container/DebugInfo.h.
inline constexpr char DebugSection[] = ".debug.mvx";
/// Its name in files from earlier releases.
inline constexpr char OldDebugSection[] = ".debug_mvx";
inline constexpr char RecordMagic[8] = {'\x89', 'M',  'V',    'X',
                                        '\r',   '\n', '\x1a', '\n'};
inline constexpr uint32_t ContainerVersion = 1;

/// Records and entries start at multiples of this. Padding is zero.
inline constexpr uint64_t RecordAlignment = 16;
/// Writers put a program's images at such offsets in its file, so that they can
/// be mapped. Readers must not rely on that.
inline constexpr uint64_t ProgramImageAlignment = 4096;

inline constexpr unsigned MaxVariants = 16;
inline constexpr uint32_t MaxEntries = 4096;
inline constexpr uint64_t MaxManifestSize = uint64_t(16) << 20;

struct RecordHeader {
  char Magic[8];
  uint32_t Version;
  /// Of the bytes from Size to the end of the entry table.
  uint32_t Checksum;
  /// Of the whole record, with its padding.
  uint64_t Size;
  uint32_t EntryCount;
  uint32_t Reserved;
};

enum EntryType : uint32_t {
  /// The text that manifest.h describes. A record has exactly one.
  EntryManifest = 1,
  /// A variant's own file: ELF, or LLVM bitcode in an object built for LTO.
  /// Each variant has exactly one. Equal images may share their bytes.
  EntryImage = 2,
};

enum EntryFlag : uint32_t {
  /// A reader that does not know the entry's type refuses the record. It skips
  /// an unknown entry without this flag.
  EntryRequired = 1,
};

/// Entry::Variant of an entry that concerns the whole record.
inline constexpr uint32_t NoVariant = 0xffffffff;

struct Entry {
  uint32_t Type;
  uint32_t Flags;
  uint32_t Variant;
  uint32_t Checksum;
  /// From the start of the record.
  uint64_t Offset;
  uint64_t Size;
};

static_assert(sizeof(RecordHeader) == 32 && sizeof(Entry) == 32);

/// The ELF file around an object's or a library's variants refers to one of
/// these symbols, which nothing defines. A linker or loader that knows nothing
/// of variants therefore stops, and prints the name.
inline constexpr char ObjectGuardSymbol[] = "link_this_object_with_mvx_cc";
inline constexpr char LibraryGuardSymbol[] =
    "use_this_library_from_a_program_linked_by_mvx_cc";

} // namespace mvx::abi

#endif // MVX_ABI_CONTAINER_H
