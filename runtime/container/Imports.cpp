//===- Imports.cpp - What a program's variants need of libraries ----------===//

#include "runtime/container/Imports.h"

#include "runtime/container/Bytes.h"

#include <algorithm>
#include <set>

namespace mvx::container {

/// The bits of an entry in .gnu.version that number the version.
constexpr uint16_t VersionMask = 0x7fff;

/// The symbols that a program defines only as copies of a library's.
static std::set<uint64_t> copiedSymbols(const ElfFile &File) {
  std::set<uint64_t> Found;
  for (const ElfSection &Table : File.Sections) {
    if (Table.Type != SHT_RELA)
      continue;
    for (size_t At = 0; At < Table.Bytes.size(); At += sizeof(Elf64_Rela))
      if (uint64_t Info = load<Elf64_Rela>(Table.Bytes, At).r_info;
          ELF64_R_TYPE(Info) == R_X86_64_COPY)
        Found.insert(ELF64_R_SYM(Info));
  }
  return Found;
}

bool hasHiddenNeeds(std::string_view Image) {
  Result<ElfFile> Elf = ElfFile::parse(Image);
  return Elf && (Elf->Machine == EM_AARCH64 ||
                 (!Elf->Is64Bit && !Elf->dynamicStrings(DT_NEEDED).empty()));
}

uint32_t DynamicTables::addString(std::string_view Text) {
  uint32_t Offset = Strings.size();
  Strings.append(Text).push_back('\0');
  return Offset;
}

std::map<uint16_t, Imports::Version>
Imports::addVersions(const ElfFile &Variant) {
  std::map<uint16_t, Version> Numbered;
  const ElfSection *Table = Variant.findSectionOfType(SHT_GNU_verneed);
  for (uint64_t At = 0; Table && At < Table->Bytes.size();) {
    auto Need = load<Elf64_Verneed>(Table->Bytes, At);
    std::string_view Library = Variant.stringOf(*Table, Need.vn_file);
    for (uint64_t I = 0, Next = At + Need.vn_aux; I != Need.vn_cnt; ++I) {
      auto Entry = load<Elf64_Vernaux>(Table->Bytes, Next);
      std::string_view Name = Variant.stringOf(*Table, Entry.vna_name);
      Numbered[Entry.vna_other & VersionMask] = {Library, Name};
      Needs[Library].emplace(Name, Entry);
      Next += Entry.vna_next;
    }
    if (!Need.vn_next)
      break;
    At += Need.vn_next;
  }
  return Numbered;
}

void Imports::add(const ElfFile &Variant) {
  for (std::string_view Name : Variant.dynamicStrings(DT_NEEDED))
    if (!std::ranges::count(Libraries, Name))
      Libraries.push_back(Name);

  const ElfSection *Table = Variant.findSectionOfType(SHT_DYNSYM);
  if (!Table)
    return;
  const ElfSection *Numbers = Variant.findSectionOfType(SHT_GNU_versym);
  std::map<uint16_t, Version> Numbered = addVersions(Variant);
  std::set<uint64_t> Copied = copiedSymbols(Variant);
  for (size_t I = 1; I < Table->Bytes.size() / sizeof(Elf64_Sym); ++I) {
    auto Symbol = load<Elf64_Sym>(Table->Bytes, I * sizeof(Elf64_Sym));
    if (Symbol.st_shndx != SHN_UNDEF && !Copied.contains(I))
      continue;
    uint16_t Number = Numbers ? load<uint16_t>(Numbers->Bytes, 2 * I) : 0;
    Symbols.try_emplace({Variant.stringOf(*Table, Symbol.st_name),
                         Numbered[Number & VersionMask]},
                        Symbol.st_info);
  }
}

DynamicTables Imports::tables() const {
  DynamicTables Out;
  for (std::string_view Name : Libraries)
    Out.Entries.push_back({DT_NEEDED, {Out.addString(Name)}});

  std::map<Version, uint16_t> Numbers = {{{}, VER_NDX_GLOBAL}};
  for (const auto &[Library, Versions] : Needs) {
    Elf64_Verneed Need{VER_NEED_CURRENT, uint16_t(Versions.size()),
                       Out.addString(Library), sizeof(Need), 0};
    if (++Out.VersionedLibraries != Needs.size())
      Need.vn_next = sizeof(Need) + Versions.size() * sizeof(Elf64_Vernaux);
    append(Out.VersionNeeds, Need);
    size_t Left = Versions.size();
    for (auto [Name, Entry] : Versions) {
      Entry.vna_other = VER_NDX_GLOBAL + Numbers.size();
      Entry.vna_name = Out.addString(Name);
      Entry.vna_next = --Left ? sizeof(Entry) : 0;
      Numbers[{Library, Name}] = Entry.vna_other;
      append(Out.VersionNeeds, Entry);
    }
  }

  append(Out.Symbols, Elf64_Sym{});
  append(Out.Versions, uint16_t(VER_NDX_LOCAL));
  for (const auto &[Which, Info] : Symbols) {
    append(Out.Symbols, Elf64_Sym{Out.addString(Which.first), Info, STV_DEFAULT,
                                  SHN_UNDEF, 0, 0});
    append(Out.Versions, Numbers[Which.second]);
  }
  return Out;
}

} // namespace mvx::container
