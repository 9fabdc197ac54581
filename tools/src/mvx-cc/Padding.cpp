//===- Padding.cpp - Objects that hold only padding -----------------------===//
//
// Each gap is named by its section's own symbol, which lld orders by but does
// not copy. An assembler cannot name such a symbol. All gaps share their bytes
// in the file, which are int3, or udf on AArch64.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-cc/Padding.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELFTypes.h"

using namespace llvm;
using namespace llvm::ELF;

namespace mvx::cc {

/// More would need ELF's extended section numbers.
static constexpr size_t GapsInObject = 60'000;

std::string nameOfGap(size_t Index) { return "mvx.gap." + utostr(Index); }

template <typename T> static StringRef bytesOf(ArrayRef<T> Values) {
  return {reinterpret_cast<const char *>(Values.data()),
          Values.size() * sizeof(T)};
}

template <typename ELFT>
static std::string makeObject(ArrayRef<Gap> Gaps, size_t FirstIndex,
                              unsigned Machine) {
  using Shdr = typename ELFT::Shdr;
  using Sym = typename ELFT::Sym;
  std::string File(sizeof(typename ELFT::Ehdr), '\0'), Names(1, '\0');
  std::vector<Shdr> Sections(1, Shdr{});
  std::vector<Sym> Symbols(1, Sym{});
  auto AddName = [&](StringRef Name) {
    Names += Name.str() + '\0';
    return Names.size() - Name.size() - 1;
  };
  auto AddSection = [&](StringRef Name, unsigned Type) -> Shdr & {
    Shdr &Header = Sections.emplace_back(Shdr{});
    Header.sh_name = AddName(Name);
    Header.sh_type = Type;
    Header.sh_offset = File.size();
    return Header;
  };
  auto Fill = [&](Shdr &Header, StringRef Contents) {
    File.resize(alignTo(File.size(), 8));
    Header.sh_offset = File.size();
    Header.sh_size = Contents.size();
    File += Contents;
  };

  uint64_t Largest = 0;
  for (const auto &[Index, G] : enumerate(Gaps)) {
    StringRef Name = G.Section;
    Sym &Symbol = Symbols.emplace_back(Sym{});
    Symbol.st_name = AddName(nameOfGap(FirstIndex + Index));
    Symbol.setType(STT_SECTION);
    Symbol.st_shndx = Sections.size();
    Shdr &Header =
        AddSection(Name, Name.ends_with("bss") ? SHT_NOBITS : SHT_PROGBITS);
    Header.sh_flags = SHF_ALLOC | SHF_GNU_RETAIN;
    Header.sh_size = G.Size;
    Largest = std::max(Largest, G.Size);
  }
  bool IsArm = Machine == EM_AARCH64;
  File.append(Largest, IsArm ? '\0' : '\xcc');

  // Without this, the linked file would lose its marks for -fcf-protection.
  const uint32_t Property[] = {
      4, ELFT::Is64Bits ? 16U : 12U, NT_GNU_PROPERTY_TYPE_0,
      0x554e47, // "GNU"
      IsArm ? GNU_PROPERTY_AARCH64_FEATURE_1_AND
            : GNU_PROPERTY_X86_FEATURE_1_AND,
      4,
      // On AArch64, the same bits are BTI and PAC.
      GNU_PROPERTY_X86_FEATURE_1_IBT | GNU_PROPERTY_X86_FEATURE_1_SHSTK, 0};
  Shdr &Note = AddSection(".note.gnu.property", SHT_NOTE);
  Note.sh_addralign = ELFT::Is64Bits ? 8 : 4;
  Fill(Note, bytesOf(ArrayRef(Property).drop_back(ELFT::Is64Bits ? 0 : 1)));

  Shdr &Table = AddSection(".symtab", SHT_SYMTAB);
  Table.sh_link = Sections.size();
  Table.sh_info = Symbols.size();
  Table.sh_entsize = sizeof(Sym);
  Fill(Table, bytesOf(ArrayRef(Symbols)));
  Shdr &Strings = AddSection(".strtab", SHT_STRTAB);
  Fill(Strings, Names);
  File.resize(alignTo(File.size(), 8));

  typename ELFT::Ehdr Header = {};
  copy(StringRef(ElfMagic), Header.e_ident);
  Header.e_ident[EI_CLASS] = ELFT::Is64Bits ? ELFCLASS64 : ELFCLASS32;
  Header.e_ident[EI_DATA] = ELFDATA2LSB;
  Header.e_version = Header.e_ident[EI_VERSION] = EV_CURRENT;
  Header.e_type = ET_REL;
  Header.e_machine = Machine;
  Header.e_ehsize = sizeof Header;
  Header.e_shoff = File.size();
  Header.e_shentsize = sizeof(Shdr);
  Header.e_shnum = Sections.size();
  Header.e_shstrndx = Sections.size() - 1;
  File.replace(0, sizeof Header, bytesOf(ArrayRef(Header)));
  return File + bytesOf(ArrayRef(Sections)).str();
}

std::vector<std::string> makePadding(ArrayRef<Gap> Gaps,
                                     StringRef Architecture) {
  std::vector<std::string> Objects;
  for (size_t First = 0; First < Gaps.size(); First += GapsInObject) {
    ArrayRef<Gap> Part = Gaps.drop_front(First).take_front(GapsInObject);
    Objects.push_back(
        Architecture == "i386"
            ? makeObject<object::ELF32LE>(Part, First, EM_386)
            : makeObject<object::ELF64LE>(
                  Part, First,
                  Architecture == "aarch64" ? EM_AARCH64 : EM_X86_64));
  }
  return Objects;
}

} // namespace mvx::cc
