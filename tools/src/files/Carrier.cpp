//===- Carrier.cpp - The ELF object around a container --------------------===//

#include "tools/src/files/Carrier.h"

#include "runtime/abi/layout.h"
#include "runtime/container/Bytes.h"
#include "runtime/container/ElfFile.h"
#include "tools/src/files/Symbols.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Object/ELFTypes.h"

using namespace llvm;
using namespace llvm::ELF;
using namespace mvx::container;

namespace mvx {
namespace {

struct Elf32 {
  using Header = Elf32_Ehdr;
  using Section = Elf32_Shdr;
  using Sym = Elf32_Sym;
  using Relocation = Elf32_Rel;
  static constexpr unsigned Class = ELFCLASS32, Machine = EM_386, WordSize = 4,
                            RelocationSection = SHT_REL, Pointer = R_386_32;
  static constexpr const char *RelocationName = ".rel.mvx.guard";
};

struct Elf64 {
  using Header = Elf64_Ehdr;
  using Section = Elf64_Shdr;
  using Sym = Elf64_Sym;
  using Relocation = Elf64_Rela;
  static constexpr unsigned Class = ELFCLASS64, Machine = EM_X86_64,
                            WordSize = 8, RelocationSection = SHT_RELA,
                            Pointer = R_X86_64_64;
  static constexpr const char *RelocationName = ".rela.mvx.guard";
};

/// The empty section that stands for each place where a symbol can be defined.
struct StandIn {
  Symbol::Place Where;
  const char *Name;
  unsigned Type, Flags, SymbolType;
};

constexpr StandIn StandIns[] = {
    {Symbol::Text, ".mvx.text", SHT_PROGBITS, SHF_EXECINSTR, STT_FUNC},
    {Symbol::ReadOnly, ".mvx.rodata", SHT_PROGBITS, 0, STT_OBJECT},
    {Symbol::Data, ".mvx.data", SHT_PROGBITS, SHF_WRITE, STT_OBJECT},
    {Symbol::Zeroed, ".mvx.bss", SHT_NOBITS, SHF_WRITE, STT_OBJECT},
    {Symbol::PerThread, ".mvx.tbss", SHT_NOBITS, SHF_WRITE | SHF_TLS, STT_TLS},
};

template <typename Elf> class CarrierWriter {
public:
  /// The first of \p Symbols is the guard.
  std::string write(StringRef Record, ArrayRef<Symbol> Symbols) {
    addSection(abi::ContainerSection, SHT_PROGBITS, SHF_ALLOC | SHF_GNU_RETAIN,
               Record, abi::RecordAlignment);
    addSection(".note.GNU-stack", SHT_PROGBITS, 0, "");
    unsigned Guard = addSection(
        ".mvx.guard", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE | SHF_GNU_RETAIN,
        std::string(Elf::WordSize, '\0'), Elf::WordSize);

    std::string Table(sizeof(typename Elf::Sym), '\0');
    for (const Symbol &S : Symbols)
      append(Table, makeSymbol(S));
    unsigned SymbolTable =
        addSection(".symtab", SHT_SYMTAB, 0, Table, Elf::WordSize);

    typename Elf::Relocation Reference{};
    Reference.setSymbolAndType(1, Elf::Pointer);
    Table.clear();
    append(Table, Reference);
    unsigned Relocations =
        addSection(Elf::RelocationName, Elf::RelocationSection, SHF_INFO_LINK,
                   Table, Elf::WordSize);
    link(Relocations, SymbolTable, Guard, sizeof(Reference));
    link(SymbolTable, addSection(".strtab", SHT_STRTAB, 0, SymbolNames),
         /*first global symbol*/ 1, sizeof(typename Elf::Sym));
    return finish();
  }

private:
  static unsigned addString(std::string &Table, StringRef Text) {
    unsigned Offset = Table.size();
    Table.append(Text).push_back('\0');
    return Offset;
  }

  unsigned addSection(StringRef Name, unsigned Type, unsigned Flags,
                      StringRef Contents, unsigned Alignment = 1) {
    padTo(Bytes, Alignment);
    typename Elf::Section &S = Sections.emplace_back();
    S.sh_name = addString(SectionNames, Name);
    S.sh_type = Type;
    S.sh_flags = Flags;
    S.sh_offset = Bytes.size();
    S.sh_size = Contents.size();
    S.sh_addralign = Alignment;
    Bytes.append(Contents);
    return Sections.size() - 1;
  }

  void link(unsigned Index, unsigned Link, unsigned Info, unsigned EntrySize) {
    Sections[Index].sh_link = Link;
    Sections[Index].sh_info = Info;
    Sections[Index].sh_entsize = EntrySize;
  }

  typename Elf::Sym makeSymbol(const Symbol &S) {
    typename Elf::Sym Out{};
    Out.st_name = addString(SymbolNames, S.Name);
    Out.st_size = S.Size;
    Out.st_other = S.Visibility;
    Out.setBinding(S.Weak && S.Where != Symbol::Common ? STB_WEAK : STB_GLOBAL);
    if (S.Where == Symbol::Common) {
      Out.setType(STT_OBJECT);
      Out.st_shndx = SHN_COMMON;
      Out.st_value = 1; // Its alignment.
    }
    if (S.Where == Symbol::Undefined && S.IsPerThread)
      Out.setType(STT_TLS);
    for (auto [Section, Index] : zip(StandIns, StandInIndices)) {
      if (Section.Where != S.Where)
        continue;
      if (!Index)
        Index = addSection(Section.Name, Section.Type,
                           SHF_ALLOC | Section.Flags, "");
      Out.setType(Section.SymbolType);
      Out.st_shndx = Index;
    }
    return Out;
  }

  std::string finish() {
    typename Elf::Header Header{};
    Header.e_shstrndx = addSection(".shstrtab", SHT_STRTAB, 0, "");
    Sections.back().sh_size = SectionNames.size();
    Bytes.append(SectionNames);
    padTo(Bytes, Elf::WordSize);

    copy(StringRef(ElfMagic), Header.e_ident);
    Header.e_ident[EI_CLASS] = Elf::Class;
    Header.e_ident[EI_DATA] = ELFDATA2LSB;
    Header.e_ident[EI_VERSION] = Header.e_version = EV_CURRENT;
    Header.e_ident[EI_OSABI] = ELFOSABI_GNU; // For SHF_GNU_RETAIN.
    Header.e_type = ET_REL;
    Header.e_machine = Elf::Machine;
    Header.e_ehsize = sizeof(Header);
    Header.e_shoff = Bytes.size();
    Header.e_shentsize = sizeof(typename Elf::Section);
    Header.e_shnum = Sections.size();
    store(Bytes, 0, Header);
    for (const typename Elf::Section &S : Sections)
      append(Bytes, S);
    return std::move(Bytes);
  }

  std::string Bytes = std::string(sizeof(typename Elf::Header), '\0');
  std::string SectionNames = std::string(1, '\0');
  std::string SymbolNames = std::string(1, '\0');
  std::vector<typename Elf::Section> Sections = {{}};
  unsigned StandInIndices[std::size(StandIns)] = {};
};

} // namespace

static std::string writeCarrier(const abi::Manifest &Manifest,
                                ArrayRef<std::string> Images,
                                ArrayRef<Symbol> Symbols) {
  std::string Record = makeRecord(Manifest, Images);
  return Manifest.Architecture == "i386"
             ? CarrierWriter<Elf32>().write(Record, Symbols)
             : CarrierWriter<Elf64>().write(Record, Symbols);
}

std::string makeRecord(const abi::Manifest &Manifest,
                       ArrayRef<std::string> Images) {
  return writeRecord({Manifest, {Images.begin(), Images.end()}});
}

Expected<std::string> makeObject(const abi::Manifest &Manifest,
                                 ArrayRef<std::string> Images) {
  Expected<std::vector<Symbol>> Symbols = readGlobalSymbols(Images.front());
  if (!Symbols)
    return Symbols.takeError();
  // Being hidden, the guard stops the link of a shared library too.
  Symbols->insert(Symbols->begin(),
                  {.Name = abi::ObjectGuardSymbol, .Visibility = STV_HIDDEN});
  return writeCarrier(Manifest, Images, *Symbols);
}

/// The symbol versions that \p Library defines.
static std::vector<std::string> versionsOf(StringRef Library) {
  std::vector<std::string> Names;
  Result<ElfFile> File = ElfFile::parse(Library);
  const ElfSection *Table =
      File ? File->findSectionOfType(SHT_GNU_verdef) : nullptr;
  for (uint64_t At = 0; Table && At < Table->Bytes.size();) {
    using Types = object::ELF64LE; // These are the same in both word sizes.
    auto Entry = load<Types::Verdef>(Table->Bytes, At);
    auto Name = load<Types::Verdaux>(Table->Bytes, At + Entry.vd_aux);
    if (!(Entry.vd_flags & VER_FLG_BASE))
      Names.emplace_back(File->stringOf(*Table, Name.vda_name));
    if (!Entry.vd_next)
      break;
    At += Entry.vd_next;
  }
  return Names;
}

std::string makeLibraryCarrier(const abi::Manifest &Manifest,
                               ArrayRef<std::string> Images) {
  std::vector<Symbol> Symbols = {{abi::LibraryGuardSymbol}};
  // Layout diversity replaces GNU ld with lld. Only GNU ld defines a symbol for
  // each version, and Debian's symbols files list those.
  if (abi::hasLayout(Manifest))
    for (const std::string &Version : versionsOf(Images.front()))
      Symbols.push_back({(Version + Twine("@@") + Version).str(),
                         Symbol::ReadOnly, /*Weak=*/true});
  return writeCarrier(Manifest, Images, Symbols);
}

static bool belongsToCarrier(const ElfSection &Section) {
  StringRef Name = Section.Name;
  if (!Name.consume_front(".rela"))
    Name.consume_front(".rel");
  return Name == abi::ContainerSection || Name == ".mvx.guard" ||
         any_of(StandIns, [&](const StandIn &S) { return Name == S.Name; });
}

/// Empties the carriers' sections, and leaves their symbols to the variants.
template <typename Elf>
static std::string blankCarriers(StringRef Object, const ElfFile &File) {
  std::string Out = Object.str();
  for (const ElfSection &Section : File.Sections) {
    auto Header = load<typename Elf::Section>(Object, Section.HeaderOffset);
    if (belongsToCarrier(Section)) {
      Header.sh_size = 0;
      store(Out, Section.HeaderOffset, Header);
    }
    if (Section.Type != SHT_SYMTAB || Section.Link >= File.Sections.size())
      continue;
    StringRef Names = File.Sections[Section.Link].Bytes;
    constexpr size_t Size = sizeof(typename Elf::Sym);
    for (size_t At = 0; holds(Section.Bytes, At, Size); At += Size) {
      auto S = load<typename Elf::Sym>(Section.Bytes, At);
      bool IsGuard = Names.substr(S.st_name).starts_with(
          StringRef(abi::ObjectGuardSymbol, sizeof(abi::ObjectGuardSymbol)));
      bool StandsIn = S.getBinding() != STB_LOCAL &&
                      S.st_shndx < File.Sections.size() &&
                      belongsToCarrier(File.Sections[S.st_shndx]);
      if (!IsGuard && !StandsIn)
        continue;
      S.setBinding(STB_WEAK);
      S.st_shndx = SHN_UNDEF;
      S.st_value = S.st_size = 0;
      store(Out, Header.sh_offset + At, S);
    }
  }
  return Out;
}

std::optional<std::string> extractForeignCode(StringRef Object) {
  Result<ElfFile> File = ElfFile::parse(Object);
  if (!File || none_of(File->Sections, [](const ElfSection &Section) {
        return (Section.Flags & SHF_ALLOC) && Section.Size &&
               Section.Type != SHT_NOTE && !belongsToCarrier(Section);
      }))
    return std::nullopt;
  return File->Is64Bit ? blankCarriers<Elf64>(Object, *File)
                       : blankCarriers<Elf32>(Object, *File);
}

Error checkSymbolsUnchanged(StringRef Object, ArrayRef<Record> Records) {
  Expected<std::vector<Symbol>> Outer = readGlobalSymbols(Object);
  if (!Outer)
    return Outer.takeError();
  if (Outer->empty()) // Stripped of everything.
    return Error::success();
  StringSet<> Names;
  for (const Symbol &S : *Outer)
    Names.insert(S.Name);

  for (const Record &Contents : Records) {
    Expected<std::vector<Symbol>> Inner = readGlobalSymbols(Contents.Images[0]);
    if (!Inner)
      return Inner.takeError();
    // `strip --strip-unneeded` drops undefined symbols, and a linker may merge
    // those that carry versions.
    for (const Symbol &S : *Inner)
      if (S.Where != Symbol::Undefined && !Names.contains(S.Name) &&
          !StringRef(S.Name).contains('@'))
        return createStringError(
            "its symbol '" + S.Name +
            "' was renamed or hidden after compiling, which does not reach "
            "the variants inside");
  }
  return Error::success();
}

} // namespace mvx
