//===- Placement.cpp - Where a linked file puts its functions and globals -===//
//
// Static names repeat, so a symbol is identified by its source file, its name,
// and how many such came before it. The symbol table follows the order of the
// link's inputs, whatever the layout.
//
//===----------------------------------------------------------------------===//

#include "tools/src/files/Placement.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Object/ELF.h"

using namespace llvm;
using namespace llvm::ELF;

namespace mvx {

template <typename ELFT>
static Error readSymbols(const object::ELFFile<ELFT> &Elf, uint64_t TlsStart,
                         Placement &Result) {
  auto Sections = Elf.sections();
  if (!Sections)
    return Sections.takeError();
  const typename ELFT::Shdr *Table = nullptr;
  for (const auto &Section : *Sections)
    if (Section.sh_type == SHT_SYMTAB ||
        (Section.sh_type == SHT_DYNSYM && !Table))
      Table = &Section;
  Result.IsStripped = !Table || Table->sh_type != SHT_SYMTAB;
  if (!Table)
    return Error::success();
  auto Symbols = Elf.symbols(Table);
  if (!Symbols)
    return Symbols.takeError();
  Expected<StringRef> Strings = Elf.getStringTableForSymtab(*Table);
  if (!Strings)
    return Strings.takeError();

  StringRef Source;
  StringMap<unsigned> Seen;
  for (const auto &Symbol : *Symbols) {
    PlacedSymbol Placed;
    if (Error E = Symbol.getName(*Strings).moveInto(Placed.Name))
      return E;
    unsigned Type = Symbol.getType();
    if (Type == STT_FILE)
      Source = Placed.Name;
    if (!is_contained({STT_FUNC, STT_GNU_IFUNC, STT_OBJECT, STT_TLS}, Type) ||
        Symbol.st_size == 0 || Placed.Name.starts_with(".L") ||
        Symbol.st_shndx == SHN_UNDEF || Symbol.st_shndx >= Sections->size())
      continue;
    const auto &Section = (*Sections)[Symbol.st_shndx];
    if (!(Section.sh_flags & SHF_ALLOC) || Section.sh_type == SHT_NOTE)
      continue;
    if (Error E = Elf.getSectionName(Section).moveInto(Placed.Section))
      return E;
    // The linker makes hidden symbols local, and lists them under any file.
    bool IsStatic = Symbol.getBinding() == STB_LOCAL &&
                    Symbol.getVisibility() == STV_DEFAULT;
    Placed.Identity = ((IsStatic ? Source : "") + ":" + Placed.Name).str();
    Placed.Identity += ":" + utostr(Seen[Placed.Identity]++);
    Placed.Address = Symbol.st_value + (Type == STT_TLS ? TlsStart : 0);
    Placed.Size = Symbol.st_size;
    Result.Symbols.push_back(std::move(Placed));
  }
  sort(Result.Symbols, [](const PlacedSymbol &A, const PlacedSymbol &B) {
    return std::tie(A.Section, A.Address, A.Identity) <
           std::tie(B.Section, B.Address, B.Identity);
  });
  return Error::success();
}

template <typename ELFT> static Expected<Placement> readAs(StringRef Bytes) {
  auto Elf = object::ELFFile<ELFT>::create(Bytes);
  if (!Elf)
    return Elf.takeError();
  auto Headers = Elf->program_headers();
  if (!Headers)
    return Headers.takeError();
  Placement Result;
  Result.IsFixed = Elf->getHeader().e_type == ET_EXEC;
  uint64_t TlsStart = 0;
  for (const auto &Header : *Headers) {
    uint64_t Start = Header.p_vaddr;
    if (Header.p_type == PT_TLS)
      TlsStart = Start;
    if (Header.p_type == PT_LOAD)
      Result.Segments.push_back(
          {{Start, Start + Header.p_memsz}, Header.p_flags});
  }
  if (Error E = readSymbols(*Elf, TlsStart, Result))
    return E;
  return Result;
}

Expected<Placement> Placement::read(StringRef Bytes) {
  if (!Bytes.starts_with(ElfMagic))
    return createStringError("a variant is not an ELF file");
  return object::getElfArchType(Bytes).first == ELFCLASS32
             ? readAs<object::ELF32LE>(Bytes)
             : readAs<object::ELF64LE>(Bytes);
}

} // namespace mvx
