//===- Launcher.cpp - Makes a program out of the launcher -----------------===//
//
// The launcher's empty container has the highest address and a segment to
// itself, so it can move to the end of the file and grow there without
// disturbing anything:
//
//     launcher | .mvx  .dynstr ... .dynamic | .symtab .strtab | section table
//                `---- the last segment ---'
//
// The launcher uses only .mvx. The rest makes the file look like the program
// inside it to tools that know nothing of containers: the dynamic tables show
// its libraries (Imports.h) and its run path (RunPath.h), and .symtab has the
// first variant's symbols.
//
//===----------------------------------------------------------------------===//

#include "runtime/container/Launcher.h"

#include "runtime/container/Bytes.h"
#include "runtime/container/Imports.h"
#include "runtime/container/RunPath.h"

#include <algorithm>
#include <elf.h>

namespace mvx::container {
namespace {

constexpr uint64_t PageSize = 4096;

/// Appends the symbols of Table to Out, and returns how many of them are local.
/// They become absolute, since their sections are not in the outer file.
template <typename Sym>
unsigned copySymbols(std::string_view Table, std::string &Out) {
  unsigned Locals = 0;
  for (size_t At = 0; At < Table.size(); At += sizeof(Sym)) {
    auto S = load<Sym>(Table, At);
    if (ELF64_ST_TYPE(S.st_info) == STT_SECTION)
      continue;
    Locals += ELF64_ST_BIND(S.st_info) == STB_LOCAL;
    uint16_t Section = S.st_shndx == SHN_UNDEF ? SHN_UNDEF : SHN_ABS;
    append(Out, Elf64_Sym{S.st_name, S.st_info, S.st_other, Section, S.st_value,
                          S.st_size});
  }
  return Locals;
}

class ProgramWriter {
public:
  ProgramWriter(std::string_view Launcher, const ElfFile &Elf,
                const ElfSegment &Last)
      : Bytes(Launcher), Header(load<Elf64_Ehdr>(Launcher, 0)),
        Segment(load<Elf64_Phdr>(Launcher, Last.HeaderOffset)),
        SegmentOffset(Last.HeaderOffset),
        Names(Elf.Sections[Header.e_shstrndx].Bytes) {
    for (const ElfSection &Section : Elf.Sections)
      Sections.push_back(load<Elf64_Shdr>(Launcher, Section.HeaderOffset));
    padTo(Bytes, PageSize);
    Bytes.append(Segment.p_vaddr % PageSize, '\0');
    Segment.p_offset = Bytes.size();
  }

  /// Appends Contents, as those of section number Index. Sections that are
  /// loaded must come before all others.
  void fill(size_t Index, std::string_view Contents) {
    Elf64_Shdr &Section = Sections[Index];
    padTo(Bytes, std::max<uint64_t>(Section.sh_addralign, 1));
    Section.sh_offset = Bytes.size();
    Section.sh_size = Contents.size();
    Bytes.append(Contents);
    if (!(Section.sh_flags & SHF_ALLOC))
      return;
    Section.sh_addr = Segment.p_vaddr + (Section.sh_offset - Segment.p_offset);
    Segment.p_filesz = Segment.p_memsz = Bytes.size() - Segment.p_offset;
  }

  void addDynamicTables(const DynamicTables &Tables) {
    std::vector<Elf64_Dyn> Entries = Tables.Entries;
    auto Add = [&](std::string_view Name, uint32_t Type, int64_t Tag,
                   std::string_view Contents, const Shape &Form) {
      uint32_t Index = addSection(Name, Type, SHF_ALLOC, Contents, Form);
      Entries.push_back({Tag, {Sections[Index].sh_addr}});
      return Index;
    };
    uint32_t Strings =
        Add(".dynstr", SHT_STRTAB, DT_STRTAB, Tables.Strings, {});
    Entries.push_back({DT_STRSZ, {Tables.Strings.size()}});
    uint32_t Symbols = Add(".dynsym", SHT_DYNSYM, DT_SYMTAB, Tables.Symbols,
                           {8, sizeof(Elf64_Sym), Strings, 1});
    Entries.push_back({DT_SYMENT, {sizeof(Elf64_Sym)}});
    if (Tables.VersionedLibraries) {
      Add(".gnu.version", SHT_GNU_versym, DT_VERSYM, Tables.Versions,
          {2, sizeof(Elf64_Versym), Symbols});
      Add(".gnu.version_r", SHT_GNU_verneed, DT_VERNEED, Tables.VersionNeeds,
          {8, 0, Strings, Tables.VersionedLibraries});
      Entries.push_back({DT_VERNEEDNUM, {Tables.VersionedLibraries}});
    }
    Entries.push_back({DT_NULL, {0}});

    std::string Table;
    for (const Elf64_Dyn &Entry : Entries)
      append(Table, Entry);
    addSection(".dynamic", SHT_DYNAMIC, SHF_ALLOC, Table,
               {8, sizeof(Elf64_Dyn), Strings});
  }

  /// Makes the program header at Offset name the latest section, .dynamic.
  void addDynamicSegment(uint64_t Offset) {
    const Elf64_Shdr &S = Sections.back();
    store(Bytes, Offset,
          Elf64_Phdr{PT_DYNAMIC, PF_R, S.sh_offset, S.sh_addr, S.sh_addr,
                     S.sh_size, S.sh_size, S.sh_addralign});
  }

  void addSymbolsOf(const ElfFile &Variant) {
    const ElfSection *Table = Variant.findSectionOfType(SHT_SYMTAB);
    if (!Table || Table->Link >= Variant.Sections.size())
      return;
    std::string Symbols;
    unsigned Locals = Variant.Is64Bit
                          ? copySymbols<Elf64_Sym>(Table->Bytes, Symbols)
                          : copySymbols<Elf32_Sym>(Table->Bytes, Symbols);
    uint32_t Strings = Sections.size() + 1;
    addSection(".symtab", SHT_SYMTAB, 0, Symbols,
               {8, sizeof(Elf64_Sym), Strings, Locals});
    addSection(".strtab", SHT_STRTAB, 0, Variant.Sections[Table->Link].Bytes,
               {});
  }

  std::string finish() {
    store(Bytes, SegmentOffset, Segment);
    fill(Header.e_shstrndx, Names);
    padTo(Bytes, alignof(Elf64_Shdr));
    Header.e_shoff = Bytes.size();
    Header.e_shnum = Sections.size();
    store(Bytes, 0, Header);
    for (const Elf64_Shdr &Section : Sections)
      append(Bytes, Section);
    return std::move(Bytes);
  }

private:
  struct Shape {
    uint64_t Alignment = 1, EntrySize = 0;
    uint32_t Link = 0, Info = 0;
  };

  uint32_t addSection(std::string_view Name, uint32_t Type, uint64_t Flags,
                      std::string_view Contents, const Shape &Form) {
    Sections.push_back({uint32_t(Names.size()), Type, Flags, 0, 0, 0, Form.Link,
                        Form.Info, Form.Alignment, Form.EntrySize});
    Names.append(Name).push_back('\0');
    fill(Sections.size() - 1, Contents);
    return Sections.size() - 1;
  }

  std::string Bytes;
  Elf64_Ehdr Header;
  Elf64_Phdr Segment;
  uint64_t SegmentOffset;
  std::string Names;
  std::vector<Elf64_Shdr> Sections;
};

/// A tool would look for the libraries of other variants among the wrong ones.
Imports importsOf(const Record &Contents, uint16_t Machine) {
  Imports All;
  for (std::string_view Image : Contents.Images)
    if (Result<ElfFile> Elf = ElfFile::parse(Image);
        Elf && Elf->Is64Bit && Elf->Machine == Machine)
      All.add(*Elf);
  return All;
}

} // namespace

Result<std::string> embedInLauncher(std::string_view Launcher,
                                    const Record &Contents,
                                    std::string_view BuildId) {
  Result<ElfFile> Elf = ElfFile::parse(Launcher);
  if (!Elf)
    return Elf.failure();
  const ElfSection *Slot = Elf->findSection(abi::ContainerSection);
  // A program at a fixed address has no use for PT_PHDR.
  const ElfSegment *Last = nullptr, *Spare = nullptr;
  for (const ElfSegment &Segment : Elf->Segments)
    if (Segment.Type == PT_LOAD)
      Last = &Segment;
    else if (Segment.Type == PT_PHDR)
      Spare = &Segment;
  if (!Elf->Is64Bit || !Slot || !Last || Last->Address != Slot->Address ||
      load<Elf64_Ehdr>(Launcher, 0).e_shstrndx >= Elf->Sections.size())
    return Failure{"has no room for a container"};
  std::string_view OldId = Elf->buildId();
  if (OldId.size() < BuildId.size())
    return Failure{"has no room for a build ID"};

  ProgramWriter Writer(Launcher, *Elf, *Last);
  Writer.fill(Slot - Elf->Sections.data(), writeRecord(Contents));
  if (Result<ElfFile> First = ElfFile::parse(Contents.Images.front())) {
    DynamicTables Tables = importsOf(Contents, Elf->Machine).tables();
    // dh_shlibdeps skips a file that has no such segment.
    bool IsDynamic = !Tables.Entries.empty() ||
                     std::ranges::any_of(Contents.Images, hasHiddenNeeds);
    if (std::string_view Path = runPathOf(*First); !Path.empty())
      Tables.Entries.push_back(
          {First->dynamicStrings(DT_RUNPATH).empty() ? DT_RPATH : DT_RUNPATH,
           {Tables.addString(Path)}});
    // A position-independent launcher has dynamic tables of its own.
    if (Elf->Type == ET_EXEC && (IsDynamic || !Tables.Entries.empty())) {
      Writer.addDynamicTables(Tables);
      if (Spare && IsDynamic)
        Writer.addDynamicSegment(Spare->HeaderOffset);
    }
    Writer.addSymbolsOf(*First);
  }
  std::string Program = Writer.finish();
  if (!BuildId.empty())
    BuildId.copy(&Program[OldId.data() - Launcher.data()], BuildId.size());
  return Program;
}

} // namespace mvx::container
