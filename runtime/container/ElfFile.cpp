//===- ElfFile.cpp - A checked view of an ELF file ------------------------===//

#include "runtime/container/ElfFile.h"

#include "runtime/container/Bytes.h"

#include <elf.h>

namespace mvx::container {
namespace {

/// A section's name is cut here, so that many sections and a table without
/// terminators do not take quadratic time.
constexpr size_t MaxNameLength = 4096;

Failure truncated(const char *Part) {
  return {std::string("truncated or damaged: ") + Part +
          " lies outside the file"};
}

std::string_view stringAt(std::string_view Table, uint64_t Offset,
                          size_t Limit = std::string_view::npos) {
  if (Offset >= Table.size())
    return {};
  std::string_view Rest = Table.substr(Offset, Limit);
  return Rest.substr(0, Rest.find('\0'));
}

template <typename Ehdr, typename Phdr, typename Shdr>
Result<ElfFile> parseAs(std::string_view Bytes) {
  if (!holds(Bytes, 0, sizeof(Ehdr)))
    return truncated("the ELF header");
  auto Header = load<Ehdr>(Bytes, 0);
  ElfFile File;
  File.Is64Bit = sizeof(Ehdr) == sizeof(Elf64_Ehdr);
  File.Type = Header.e_type;
  File.Machine = Header.e_machine;

  if (Header.e_phnum &&
      !holds(Bytes, Header.e_phoff, Header.e_phnum * sizeof(Phdr)))
    return truncated("the segment table");
  for (unsigned I = 0; I < Header.e_phnum; ++I) {
    uint64_t At = Header.e_phoff + I * sizeof(Phdr);
    auto P = load<Phdr>(Bytes, At);
    ElfSegment Segment{P.p_type, P.p_vaddr, {}, At};
    if (holds(Bytes, P.p_offset, P.p_filesz))
      Segment.Bytes = Bytes.substr(P.p_offset, P.p_filesz);
    else if (P.p_type == PT_LOAD && P.p_filesz)
      return truncated("a segment");
    Segment.Flags = P.p_flags;
    Segment.Size = P.p_memsz;
    Segment.Alignment = P.p_align;
    File.Segments.push_back(Segment);
  }

  if (!Header.e_shoff)
    return File;
  if (!holds(Bytes, Header.e_shoff, sizeof(Shdr)))
    return truncated("the section table");
  // Counts that do not fit the ELF header stand in the first section's.
  auto First = load<Shdr>(Bytes, Header.e_shoff);
  uint64_t Count = Header.e_shnum ? Header.e_shnum : First.sh_size;
  uint64_t NamesIndex =
      Header.e_shstrndx == SHN_XINDEX ? First.sh_link : Header.e_shstrndx;
  if (Count > (Bytes.size() - Header.e_shoff) / sizeof(Shdr))
    return truncated("the section table");

  for (uint64_t I = 0; I < Count; ++I) {
    uint64_t At = Header.e_shoff + I * sizeof(Shdr);
    auto S = load<Shdr>(Bytes, At);
    ElfSection Section{{},        S.sh_type, S.sh_flags, S.sh_addr,
                       S.sh_size, S.sh_link, {},         At};
    if (S.sh_type != SHT_NULL && S.sh_type != SHT_NOBITS && S.sh_size) {
      if (!holds(Bytes, S.sh_offset, S.sh_size))
        return truncated("a section");
      Section.Bytes = Bytes.substr(S.sh_offset, S.sh_size);
    }
    File.Sections.push_back(Section);
  }
  if (Count && NamesIndex >= Count)
    return truncated("the table of section names");
  for (ElfSection &Section : File.Sections)
    Section.Name = stringAt(File.Sections[NamesIndex].Bytes,
                            load<Shdr>(Bytes, Section.HeaderOffset).sh_name,
                            MaxNameLength);
  return File;
}

template <typename Dyn>
std::vector<std::string_view> collect(std::string_view Entries,
                                      std::string_view Strings, int64_t Tag) {
  std::vector<std::string_view> Found;
  for (uint64_t At = 0; holds(Entries, At, sizeof(Dyn)); At += sizeof(Dyn)) {
    auto Entry = load<Dyn>(Entries, At);
    if (Entry.d_tag == DT_NULL)
      break;
    if (Entry.d_tag == Tag)
      Found.push_back(stringAt(Strings, Entry.d_un.d_val));
  }
  return Found;
}

} // namespace

bool ElfFile::hasMagic(std::string_view Bytes) {
  return Bytes.starts_with(ELFMAG) &&
         (Bytes.size() <= EI_DATA || Bytes[EI_DATA] != ELFDATA2MSB);
}

Result<ElfFile> ElfFile::parse(std::string_view Bytes) {
  if (!hasMagic(Bytes))
    return Failure{"not a little-endian ELF file"};
  if (load<uint8_t>(Bytes, EI_CLASS) == ELFCLASS32)
    return parseAs<Elf32_Ehdr, Elf32_Phdr, Elf32_Shdr>(Bytes);
  return parseAs<Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr>(Bytes);
}

const ElfSection *ElfFile::findSection(std::string_view Name) const {
  for (const ElfSection &Section : Sections)
    if (Section.Name == Name)
      return &Section;
  return nullptr;
}

const ElfSection *ElfFile::findSectionOfType(uint32_t Type) const {
  for (const ElfSection &Section : Sections)
    if (Section.Type == Type)
      return &Section;
  return nullptr;
}

std::string_view ElfFile::stringOf(const ElfSection &Section,
                                   uint64_t Offset) const {
  return Section.Link < Sections.size()
             ? stringAt(Sections[Section.Link].Bytes, Offset)
             : std::string_view();
}

std::string_view ElfFile::buildId() const {
  constexpr size_t Start = sizeof(Elf64_Nhdr) + sizeof(ELF_NOTE_GNU);
  const ElfSection *Note = findSection(".note.gnu.build-id");
  if (!Note || Note->Bytes.size() < Start)
    return {};
  return Note->Bytes.substr(Start, load<Elf64_Nhdr>(Note->Bytes, 0).n_descsz);
}

std::vector<std::string_view> ElfFile::dynamicStrings(int64_t Tag) const {
  for (const ElfSection &Section : Sections) {
    if (Section.Type != SHT_DYNAMIC || Section.Link >= Sections.size())
      continue;
    std::string_view Strings = Sections[Section.Link].Bytes;
    return Is64Bit ? collect<Elf64_Dyn>(Section.Bytes, Strings, Tag)
                   : collect<Elf32_Dyn>(Section.Bytes, Strings, Tag);
  }
  return {};
}

} // namespace mvx::container
