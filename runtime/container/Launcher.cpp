//===- Launcher.cpp - Makes a program out of the launcher -----------------===//
//
// The launcher's empty container has the highest address and a segment to
// itself, so it can move to the end of the file and grow there without
// disturbing anything:
//
//     launcher | .mvx  .dynstr  .dynamic | .debug_mvx | section names and table
//                `--- the last segment --'
//
// .dynstr and .dynamic are there only to show a run path (see RunPath.h). No
// program header names them, so no loader looks at them.
//
//===----------------------------------------------------------------------===//

#include "runtime/container/Launcher.h"

#include "runtime/container/Bytes.h"
#include "runtime/container/RunPath.h"

#include <elf.h>

namespace mvx::container {
namespace {

constexpr uint64_t PageSize = 4096;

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

  /// Adds Contents to the segment, as those of section number Index.
  void fill(size_t Index, std::string_view Contents) {
    Elf64_Shdr &Section = Sections[Index];
    padTo(Bytes, std::max<uint64_t>(Section.sh_addralign, 1));
    Section.sh_offset = Bytes.size();
    Section.sh_addr = Segment.p_vaddr + (Bytes.size() - Segment.p_offset);
    Section.sh_size = Contents.size();
    Bytes.append(Contents);
  }

  void showRunPath(std::string_view Path, int64_t Tag) {
    size_t Strings = addSection(".dynstr", SHT_STRTAB, 1);
    fill(Strings, '\0' + std::string(Path) + '\0');

    std::string Entries;
    append(Entries, Elf64_Dyn{Tag, {1}});
    append(Entries, Elf64_Dyn{DT_STRTAB, {Sections[Strings].sh_addr}});
    append(Entries, Elf64_Dyn{DT_STRSZ, {Sections[Strings].sh_size}});
    append(Entries, Elf64_Dyn{DT_NULL, {0}});
    fill(addSection(".dynamic", SHT_DYNAMIC, alignof(Elf64_Dyn)), Entries);
    Sections.back().sh_link = Strings;
    Sections.back().sh_entsize = sizeof(Elf64_Dyn);
  }

  std::string finish(std::string_view DebugInfo) {
    Segment.p_filesz = Segment.p_memsz = Bytes.size() - Segment.p_offset;
    store(Bytes, SegmentOffset, Segment);

    if (!DebugInfo.empty()) {
      Elf64_Shdr &Debug =
          Sections[addSection(abi::DebugSection, SHT_PROGBITS, 1)];
      Debug.sh_flags = 0;
      Debug.sh_offset = Bytes.size();
      Debug.sh_size = DebugInfo.size();
      Bytes.append(DebugInfo);
    }
    Sections[Header.e_shstrndx].sh_offset = Bytes.size();
    Sections[Header.e_shstrndx].sh_size = Names.size();
    Bytes.append(Names);
    padTo(Bytes, alignof(Elf64_Shdr));
    Header.e_shoff = Bytes.size();
    Header.e_shnum = Sections.size();
    store(Bytes, 0, Header);
    for (const Elf64_Shdr &Section : Sections)
      append(Bytes, Section);
    return std::move(Bytes);
  }

private:
  size_t addSection(std::string_view Name, uint32_t Type, uint64_t Alignment) {
    Elf64_Shdr &Section = Sections.emplace_back();
    Section.sh_name = Names.size();
    Section.sh_type = Type;
    Section.sh_flags = SHF_ALLOC;
    Section.sh_addralign = Alignment;
    Names.append(Name).push_back('\0');
    return Sections.size() - 1;
  }

  std::string Bytes;
  Elf64_Ehdr Header;
  Elf64_Phdr Segment;
  uint64_t SegmentOffset;
  std::string Names;
  std::vector<Elf64_Shdr> Sections;
};

} // namespace

Result<std::string> embedInLauncher(std::string_view Launcher,
                                    const Record &Contents,
                                    std::string_view DebugInfo) {
  Result<ElfFile> Elf = ElfFile::parse(Launcher);
  if (!Elf)
    return Elf.failure();
  const ElfSection *Slot = Elf->findSection(abi::ContainerSection);
  const ElfSegment *Last = nullptr;
  for (const ElfSegment &Segment : Elf->Segments)
    if (Segment.Type == PT_LOAD)
      Last = &Segment;
  if (!Elf->Is64Bit || !Slot || !Last || Last->Address != Slot->Address ||
      load<Elf64_Ehdr>(Launcher, 0).e_shstrndx >= Elf->Sections.size())
    return Failure{"has no room for a container"};

  ProgramWriter Writer(Launcher, *Elf, *Last);
  Writer.fill(Slot - Elf->Sections.data(), writeRecord(Contents));
  Result<ElfFile> First = ElfFile::parse(Contents.Images.front());
  if (First && Elf->Type == ET_EXEC && !runPathOf(*First).empty())
    Writer.showRunPath(runPathOf(*First),
                       First->dynamicStrings(DT_RUNPATH).empty() ? DT_RPATH
                                                                 : DT_RUNPATH);
  return Writer.finish(DebugInfo);
}

} // namespace mvx::container
