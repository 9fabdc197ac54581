//===- ExecUse.cpp - Whether code starts other programs -------------------===//

#include "runtime/monitor/os/ExecUse.h"
#include "runtime/abi/exec.h"
#include "runtime/arch/x86/References.h"
#include "runtime/container/Bytes.h"
#include "runtime/container/ElfFile.h"
#include "runtime/monitor/os/Binary.h"
#include "runtime/monitor/os/Glance.h"

#include <algorithm>
#include <elf.h>

namespace mvx::monitor {

using container::ElfFile;
using container::ElfSection;
using container::load;

constexpr std::string_view ExecFunctions[] = {
    "execl",       "execle",       "execlp",      "execv",        "execve",
    "execveat",    "execvp",       "execvpe",     "fexecve",      "popen",
    "pidfd_spawn", "pidfd_spawnp", "posix_spawn", "posix_spawnp", "system"};

namespace {
/// What a symbol table says about those functions.
struct Mentions {
  bool IsImported = false;
  std::vector<uint64_t> Defined;
};
} // namespace

template <typename Symbol>
static void readTable(std::string_view Symbols, std::string_view Names,
                      bool WantsDefined, Mentions &Found) {
  for (size_t At = 0; At < Symbols.size(); At += sizeof(Symbol)) {
    auto Next = load<Symbol>(Symbols, At);
    bool IsImport = Next.st_shndx == SHN_UNDEF;
    if (Next.st_name >= Names.size() ||
        !(IsImport ||
          (WantsDefined && ELF64_ST_TYPE(Next.st_info) == STT_FUNC)))
      continue;
    std::string_view Name = Names.substr(Next.st_name);
    if (!std::ranges::count(ExecFunctions, Name.substr(0, Name.find('\0'))))
      continue;
    if (IsImport)
      Found.IsImported = true;
    else
      Found.Defined.push_back(Next.st_value);
  }
}

static Mentions findMentions(const ElfFile &Elf, uint32_t Type) {
  Mentions Found;
  for (const ElfSection &Table : Elf.Sections)
    if (Table.Type == Type && Table.Link < Elf.Sections.size())
      (Elf.Is64Bit ? readTable<Elf64_Sym>
                   : readTable<Elf32_Sym>)(Table.Bytes,
                                           Elf.Sections[Table.Link].Bytes, true,
                                           Found);
  return Found;
}

/// Whether code outside the Runtime refers to Function.
static bool isInCode(const ElfFile &Elf, Range Runtime, uint64_t Function) {
  for (const ElfSection &Code : Elf.Sections)
    if (Code.Flags & SHF_EXECINSTR)
      for (uint64_t Site :
           arch::findReferences(Code.Bytes, Code.Address, Function))
        if (!Runtime.contains(Site))
          return true;
  return false;
}

/// Whether a variable starts as a pointer to Function. The runtime has such
/// pointers only in the global offset table.
static bool isInData(const ElfFile &Elf, uint64_t Function) {
  auto HoldsVariables = [](const ElfSection &Data) {
    return (Data.Flags & SHF_WRITE) && !Data.Name.starts_with(".got");
  };
  auto IsVariable = [&](uint64_t Address) {
    return std::ranges::any_of(Elf.Sections, [&](const ElfSection &Data) {
      return HoldsVariables(Data) && Address - Data.Address < Data.Bytes.size();
    });
  };
  unsigned Word = Elf.Is64Bit ? 8 : 4;
  for (const ElfSection &Next : Elf.Sections) {
    for (size_t At = 0; HoldsVariables(Next) && At + Word <= Next.Bytes.size();
         At += Word)
      if (arch::loadUnsigned(Next.Bytes, At, Word) == Function)
        return true;
    for (size_t At = 0; Next.Type == SHT_RELA && At < Next.Bytes.size();
         At += sizeof(Elf64_Rela))
      if (auto Entry = load<Elf64_Rela>(Next.Bytes, At);
          uint64_t(Entry.r_addend) == Function && IsVariable(Entry.r_offset))
        return true;
  }
  return false;
}

template <typename Ehdr, typename Shdr, typename Symbol>
static bool imports(const Descriptor &File, std::string_view Start) {
  constexpr uint64_t LargestTable = 64 << 20;
  auto Header = load<Ehdr>(Start, 0);
  std::string Sections =
      readAt(File, Header.e_shoff, Header.e_shnum * sizeof(Shdr));
  auto Read = [&](const Shdr &Table) {
    return readAt(File, Table.sh_offset,
                  std::min<uint64_t>(Table.sh_size, LargestTable));
  };
  Mentions Found;
  for (size_t At = 0; At < Sections.size(); At += sizeof(Shdr))
    if (auto Table = load<Shdr>(Sections, At); Table.sh_type == SHT_DYNSYM) {
      auto Names = load<Shdr>(Sections, Table.sh_link * sizeof(Shdr));
      readTable<Symbol>(Read(Table), Read(Names), false, Found);
      break;
    }
  return Found.IsImported;
}

bool libraryUsesExec(const Descriptor &File) {
  std::string Start = readAt(File, 0, sizeof(Elf64_Ehdr));
  if (!ElfFile::hasMagic(Start))
    return false;
  return Start[EI_CLASS] == ELFCLASS64
             ? imports<Elf64_Ehdr, Elf64_Shdr, Elf64_Sym>(File, Start)
             : imports<Elf32_Ehdr, Elf32_Shdr, Elf32_Sym>(File, Start);
}

bool executableUsesExec(std::string_view File) {
  auto Elf = ElfFile::parse(File);
  if (!Elf)
    return false;
  Mentions Dynamic = findMentions(*Elf, SHT_DYNSYM);
  if (Dynamic.IsImported || Elf->findSection(MVX_EXEC_SECTION))
    return true;
  if (!Elf->findSection(".interp"))
    return !findMentions(*Elf, SHT_SYMTAB).Defined.empty();

  Range Runtime = KnownCode::of(File).Runtime.Whole;
  return Runtime.End && std::ranges::any_of(Dynamic.Defined, [&](uint64_t At) {
           return isInCode(*Elf, Runtime, At) || isInData(*Elf, At);
         });
}

} // namespace mvx::monitor
