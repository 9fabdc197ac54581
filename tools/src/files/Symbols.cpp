//===- Symbols.cpp - The global symbols of an object ----------------------===//

#include "tools/src/files/Symbols.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Object/IRObjectFile.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;
using namespace llvm::object;

namespace mvx {

void prepareToReadBitcode() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmParser();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmParser();
}

static Expected<std::vector<Symbol>> readFromBitcode(MemoryBufferRef Buffer) {
  prepareToReadBitcode();
  Expected<IRSymtabFile> Table = readIRSymtab(Buffer);
  if (!Table)
    return Table.takeError();
  std::vector<Symbol> Symbols;
  for (const irsymtab::Reader::SymbolRef &S : Table->TheReader.symbols()) {
    if (!S.isGlobal() || S.isFormatSpecific())
      continue;
    Symbol::Place Where = S.isUndefined()    ? Symbol::Undefined
                          : S.isCommon()     ? Symbol::Common
                          : S.isTLS()        ? Symbol::PerThread
                          : S.isExecutable() ? Symbol::Text
                                             : Symbol::Data;
    bool Hidden = S.getVisibility() == GlobalValue::HiddenVisibility;
    Symbols.push_back({S.getName().str(), Where,
                       S.isWeak() || S.getComdatIndex() >= 0,
                       uint8_t(Hidden ? ELF::STV_HIDDEN : ELF::STV_DEFAULT),
                       S.isCommon() ? S.getCommonSize() : 0, S.isTLS()});
  }
  return Symbols;
}

static Symbol::Place placeOf(const ELFSectionRef &Section) {
  uint64_t Flags = Section.getFlags();
  if (Flags & ELF::SHF_TLS)
    return Symbol::PerThread;
  if (Flags & ELF::SHF_EXECINSTR)
    return Symbol::Text;
  if (Section.getType() == ELF::SHT_NOBITS)
    return Symbol::Zeroed;
  return Flags & ELF::SHF_WRITE ? Symbol::Data : Symbol::ReadOnly;
}

static Expected<std::vector<Symbol>> readFromELF(MemoryBufferRef Buffer) {
  auto File = ObjectFile::createELFObjectFile(Buffer);
  if (!File)
    return File.takeError();
  std::vector<Symbol> Symbols;
  for (const ELFSymbolRef &S : cast<ELFObjectFileBase>(**File).symbols()) {
    if (S.getBinding() == ELF::STB_LOCAL)
      continue;
    StringRef Name;
    uint32_t Flags = 0;
    section_iterator Section = (*File)->section_end();
    if (Error E = S.getName().moveInto(Name))
      return E;
    if (Error E = S.getFlags().moveInto(Flags))
      return E;
    if (Error E = S.getSection().moveInto(Section))
      return E;

    Symbol Entry{Name.str(),
                 Symbol::ReadOnly,
                 S.getBinding() != ELF::STB_GLOBAL,
                 uint8_t(S.getOther() & 3),
                 S.getSize(),
                 S.getELFType() == ELF::STT_TLS};
    if (Flags & SymbolRef::SF_Undefined) {
      Entry.Where = Symbol::Undefined;
    } else if (Flags & SymbolRef::SF_Common) {
      Entry.Where = Symbol::Common;
    } else if (Section != (*File)->section_end()) {
      Entry.Where = placeOf(*Section);
      Entry.Weak |= (ELFSectionRef(*Section).getFlags() & ELF::SHF_GROUP) != 0;
    }
    Symbols.push_back(std::move(Entry));
  }
  return Symbols;
}

/// ASan puts each variable in a group, which does not mean that several objects
/// may define it. Its indicator for that rule has the variable's real binding.
/// libtool does not work if nm shows an ordinary variable as weak.
static void restoreBindings(std::vector<Symbol> &Symbols) {
  StringSet<> Strong;
  for (const Symbol &S : Symbols)
    if (StringRef Name = S.Name;
        !S.Weak && Name.consume_front("__odr_asan_gen_"))
      Strong.insert(Name);
  for (Symbol &S : Symbols)
    S.Weak &= !Strong.contains(S.Name);
}

Expected<std::vector<Symbol>> readGlobalSymbols(StringRef Object) {
  // LLVM's ELF reader needs aligned bytes, and an archive's members are not.
  std::unique_ptr<MemoryBuffer> Copy = MemoryBuffer::getMemBufferCopy(Object);
  auto Symbols = identify_magic(Object) == file_magic::bitcode
                     ? readFromBitcode(*Copy)
                     : readFromELF(*Copy);
  if (Symbols)
    restoreBindings(*Symbols);
  return Symbols;
}

} // namespace mvx
