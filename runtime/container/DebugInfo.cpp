//===- DebugInfo.cpp - Keeps debug information within strip's reach -------===//

#include "runtime/container/DebugInfo.h"

#include "runtime/container/Bytes.h"

#include <algorithm>
#include <elf.h>
#include <zlib.h>

namespace mvx::container {
namespace {

/// Enough for any section that is not loaded, and for the section table.
constexpr uint64_t Alignment = 8;

bool isDebugInfo(const ElfSection &Section) {
  return Section.Name.starts_with(".debug_") && !(Section.Flags & SHF_ALLOC);
}

/// Keeps the loaded front of \p Image, and packs the rest anew.
template <typename Ehdr, typename Shdr>
std::string take(const ElfFile &Elf, std::string &Image) {
  auto Header = load<Ehdr>(Image, 0);
  uint64_t Loaded = Elf.Segments.back().HeaderOffset + Header.e_phentsize;
  for (const ElfSegment &Segment : Elf.Segments)
    if (!Segment.Bytes.empty())
      Loaded = std::max<uint64_t>(Loaded, Segment.Bytes.data() - Image.data() +
                                              Segment.Bytes.size());

  std::string Kept = Image.substr(0, Loaded), Table, Extra;
  for (uint64_t Index = 0; Index < Elf.Sections.size(); ++Index) {
    const ElfSection &Section = Elf.Sections[Index];
    auto Entry = load<Shdr>(Image, Section.HeaderOffset);
    if (isDebugInfo(Section)) {
      Entry.sh_size = Section.Bytes.size();
      append(Extra, Index);
      append(Extra, Entry);
      Extra.append(Section.Bytes);
      Entry = {};
    } else if (Entry.sh_offset + Section.Bytes.size() > Loaded) {
      padTo(Kept, Alignment);
      Entry.sh_offset = Kept.size();
      Kept.append(Section.Bytes);
    }
    append(Table, Entry);
  }
  padTo(Kept, Alignment);
  Header.e_shoff = Kept.size();
  store(Kept, 0, Header);
  Image = Kept + Table;
  return Extra;
}

template <typename Shdr>
Result<std::string> restore(const ElfFile &Elf, std::string Image,
                            std::string_view Extra) {
  constexpr uint64_t Contents = sizeof(uint64_t) + sizeof(Shdr);
  while (!Extra.empty()) {
    auto Index = load<uint64_t>(Extra, 0);
    auto Entry = load<Shdr>(Extra, sizeof Index);
    if (!holds(Extra, Contents, Entry.sh_size) ||
        Index >= Elf.Sections.size() || Elf.Sections[Index].Type != SHT_NULL)
      return Failure{"damaged: its debug information does not fit its variant"};
    padTo(Image, Alignment);
    Entry.sh_offset = Image.size();
    store(Image, Elf.Sections[Index].HeaderOffset, Entry);
    Image.append(Extra.substr(Contents, Entry.sh_size));
    Extra.remove_prefix(Contents + Entry.sh_size);
  }
  return Image;
}

/// Appends the section, and new copies of the section names and table.
template <typename Ehdr, typename Shdr>
std::string add(const ElfFile &Elf, std::string File,
                std::string_view Contents) {
  auto Header = load<Ehdr>(File, 0);
  std::vector<Shdr> Table;
  Table.reserve(Elf.Sections.size() + 1);
  for (const ElfSection &Section : Elf.Sections)
    Table.push_back(load<Shdr>(File, Section.HeaderOffset));
  Shdr &Added = Table.emplace_back();
  Shdr &NameTable = Table[Header.e_shstrndx];
  std::string Names = File.substr(NameTable.sh_offset, NameTable.sh_size);
  Added.sh_name = Names.size();
  Added.sh_type = SHT_PROGBITS;
  Added.sh_addralign = 1;
  Names.append(abi::DebugSection, sizeof(abi::DebugSection));

  auto Fill = [&](Shdr &Section, std::string_view Bytes) {
    Section.sh_offset = File.size();
    Section.sh_size = Bytes.size();
    File.append(Bytes);
  };
  Fill(Added, Contents);
  Fill(NameTable, Names);
  padTo(File, Alignment);
  Header.e_shoff = File.size();
  Header.e_shnum = Table.size();
  store(File, 0, Header);
  for (const Shdr &Section : Table)
    append(File, Section);
  return File;
}

/// Undoes `objcopy --compress-debug-sections`.
template <typename Chdr> Result<std::string> expand(std::string_view Section) {
  // That is the most that deflate achieves.
  constexpr uint64_t BestRatio = 1032;
  Failure Damaged{"damaged: its debug information cannot be decompressed"};
  auto Header = load<Chdr>(Section, 0);
  if (Section.size() < sizeof(Chdr))
    return Damaged;
  if (Header.ch_type != ELFCOMPRESS_ZLIB)
    return Failure{"its debug information is compressed, but not with zlib; "
                   "change that with 'objcopy --compress-debug-sections=zlib'"};
  Section.remove_prefix(sizeof(Chdr));
  if (Header.ch_size / BestRatio > Section.size())
    return Damaged;
  std::string Plain(Header.ch_size, '\0');
  uLongf Size = Plain.size();
  if (uncompress(reinterpret_cast<Bytef *>(Plain.data()), &Size,
                 reinterpret_cast<const Bytef *>(Section.data()),
                 Section.size()) != Z_OK)
    return Damaged;
  return Plain;
}

} // namespace

std::string takeDebugInfo(const abi::Manifest &Manifest,
                          std::span<std::string> Images) {
  std::vector<std::string> Extras;
  for (std::string &Image : Images) {
    Result<ElfFile> Elf = ElfFile::parse(Image);
    if (!Elf || Elf->Segments.empty() ||
        std::ranges::none_of(Elf->Sections, isDebugInfo))
      Extras.emplace_back();
    else
      Extras.push_back(Elf->Is64Bit
                           ? take<Elf64_Ehdr, Elf64_Shdr>(*Elf, Image)
                           : take<Elf32_Ehdr, Elf32_Shdr>(*Elf, Image));
  }
  if (std::ranges::all_of(Extras, &std::string::empty))
    return "";
  return writeRecord({Manifest, {Extras.begin(), Extras.end()}});
}

Result<std::string> addDebugSection(std::string File,
                                    std::string_view DebugInfo) {
  if (DebugInfo.empty())
    return File;
  Result<ElfFile> Elf = ElfFile::parse(File);
  if (!Elf)
    return Elf.failure();
  if (Elf->Sections.empty() || Elf->Sections.size() + 1 >= SHN_LORESERVE)
    return Failure{"has no room for a section of debug information"};
  return Elf->Is64Bit
             ? add<Elf64_Ehdr, Elf64_Shdr>(*Elf, std::move(File), DebugInfo)
             : add<Elf32_Ehdr, Elf32_Shdr>(*Elf, std::move(File), DebugInfo);
}

const ElfSection *findDebugSection(const ElfFile &File) {
  const ElfSection *Section = File.findSection(abi::DebugSection);
  return Section ? Section : File.findSection(abi::OldDebugSection);
}

Result<std::string> withDebugInfo(std::string_view File, unsigned Index,
                                  std::string_view Image) {
  Result<ElfFile> Outer = ElfFile::parse(File);
  const ElfSection *Section = Outer ? findDebugSection(*Outer) : nullptr;
  if (!Section)
    return std::string(Image);
  Result<std::string> Expanded = std::string();
  if (Section->Flags & SHF_COMPRESSED)
    Expanded = Outer->Is64Bit ? expand<Elf64_Chdr>(Section->Bytes)
                              : expand<Elf32_Chdr>(Section->Bytes);
  if (!Expanded)
    return Expanded;
  Result<std::vector<Record>> Extras =
      readRecords(Expanded->empty() ? Section->Bytes : *Expanded);
  if (!Extras)
    return Extras.failure();
  Result<ElfFile> Elf = ElfFile::parse(Image);
  if (!Elf)
    return Elf.failure();
  if (Extras->size() != 1 || Index >= Extras->front().Images.size())
    return Failure{"damaged: its debug information is for other variants"};
  std::string_view Extra = Extras->front().Images[Index];
  return Elf->Is64Bit ? restore<Elf64_Shdr>(*Elf, std::string(Image), Extra)
                      : restore<Elf32_Shdr>(*Elf, std::string(Image), Extra);
}

} // namespace mvx::container
