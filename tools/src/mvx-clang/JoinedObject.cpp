//===- JoinedObject.cpp - Downward code inside an upward object -----------===//
//
// Downward code may come from any compiler or assembler, and says nothing of
// itself. So each upward source file says which code is its own (see
// MVX_UPWARD_EXTENT_SECTION), and a symbol in any other code is downward.
//
// Objects from mvx 0.1.0 have only one mark for each source file. There we
// compare the number of marks with the number of files that brought code.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-clang/JoinedObject.h"

#include "runtime/abi/upward.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Path.h"

#include <map>
#include <set>

using namespace llvm;
using namespace llvm::object;
using support::endian::read32le;

namespace mvx {
namespace {

constexpr uint64_t MarkSize = 4, ExtentSize = 12, LongestPadding = 64;

/// What is known to be upward in one section of code.
struct Code {
  uint64_t Size = 0;
  /// From start to end: source files' .text, and marked functions.
  std::multimap<uint64_t, uint64_t> Extents, Functions;
  std::set<uint64_t> Marks;
};

struct Label {
  StringRef Name;
  Code *In;
  uint64_t Offset, Size;
  bool IsFunction;
};

class Survey {
public:
  explicit Survey(const ELFObjectFileBase &Object) : Object(Object) {}

  Error read();
  std::string findDownwardCode() const;

private:
  Error readSection(SectionRef Section);
  Error readRelocations(SectionRef Table, SectionRef Target);
  Error readSymbol(ELFSymbolRef Symbol);
  Expected<Code *> codeOf(SymbolRef Symbol);

  const ELFObjectFileBase &Object;
  std::map<SectionRef, Code> Sections;
  std::vector<Label> Labels;
  uint64_t UpwardFiles = 0, DescribedFiles = 0, CompleteFiles = 0;
  uint64_t CompiledFiles = 0, UnwindHeaders = 0;
};

} // namespace

/// Each file with unwind tables brings one CIE, and `ld -r` keeps them all.
static uint64_t countUnwindHeaders(StringRef Table) {
  uint64_t Count = 0;
  for (; Table.size() >= 8; Table = Table.substr(4ULL + read32le(Table.data())))
    Count += read32le(Table.data()) && !read32le(Table.data() + 4);
  return Count;
}

Error Survey::readSection(SectionRef Section) {
  StringRef Name;
  if (Error E = Section.getName().moveInto(Name))
    return E;
  if (Section.isText())
    Sections[Section].Size = Section.getSize();
  if (Name == ".mvx.upward")
    UpwardFiles += Section.getSize() / MarkSize;
  if (Name == ".eh_frame") {
    Expected<StringRef> Table = Section.getContents();
    if (!Table)
      return Table.takeError();
    UnwindHeaders += countUnwindHeaders(*Table);
  }
  return Error::success();
}

/// Null for a symbol that is not in code.
Expected<Code *> Survey::codeOf(SymbolRef Symbol) {
  Expected<section_iterator> Section = Symbol.getSection();
  if (!Section)
    return Section.takeError();
  if (*Section == Object.section_end() || !(*Section)->isText())
    return nullptr;
  return &Sections[**Section];
}

Error Survey::readRelocations(SectionRef Table, SectionRef Target) {
  StringRef Name, Words;
  if (Error E = Target.getName().moveInto(Name))
    return E;
  bool IsExtents = Name == MVX_STRING(MVX_UPWARD_EXTENT_SECTION);
  if (IsExtents)
    if (Error E = Target.getContents().moveInto(Words))
      return E;
  for (ELFRelocationRef Relocation : Table.relocations()) {
    symbol_iterator Symbol = Relocation.getSymbol();
    uint64_t Offset = Relocation.getOffset();
    if (Symbol == Object.symbol_end())
      continue;
    if (Target.isText() &&
        expectedToOptional(Symbol->getName()) == MVX_STRING(MVX_UPWARD_SYMBOL))
      Sections[Target].Marks.insert(Offset);
    StringRef Extent = Words.substr(Offset, ExtentSize);
    if (Extent.size() != ExtentSize)
      continue;
    Expected<Code *> In = codeOf(*Symbol);
    if (!In)
      return In.takeError();
    // On i386 the addend is in the word itself.
    uint64_t Start = expectedToOptional(Relocation.getAddend())
                         .value_or(read32le(Extent.data()));
    if (*In)
      (*In)->Extents.emplace(Start, Start + read32le(Extent.data() + 4));
    ++DescribedFiles;
    CompleteFiles += read32le(Extent.data() + 8) == 1;
  }
  return Error::success();
}

Error Survey::readSymbol(ELFSymbolRef Symbol) {
  Label Found{"", nullptr, 0, Symbol.getSize(),
              Symbol.getELFType() == ELF::STT_FUNC};
  if (Error E = Symbol.getName().moveInto(Found.Name))
    return E;
  if (Symbol.getELFType() == ELF::STT_FILE)
    CompiledFiles += is_contained({".c", ".i", ".C", ".cc", ".cpp", ".cxx"},
                                  sys::path::extension(Found.Name));
  if (Error E = codeOf(Symbol).moveInto(Found.In))
    return E;
  if (!Found.In || (!Found.IsFunction && Symbol.getBinding() == ELF::STB_LOCAL))
    return Error::success();
  if (Error E = Symbol.getValue().moveInto(Found.Offset))
    return E;
  auto Mark = Found.In->Marks.lower_bound(Found.Offset);
  if (Mark != Found.In->Marks.end() && *Mark < Found.Offset + Found.Size)
    Found.In->Functions.emplace(Found.Offset, Found.Offset + Found.Size);
  else
    Labels.push_back(Found);
  return Error::success();
}

Error Survey::read() {
  for (SectionRef Section : Object.sections()) {
    if (Error E = readSection(Section))
      return E;
    Expected<section_iterator> Target = Section.getRelocatedSection();
    if (!Target)
      return Target.takeError();
    if (*Target != Object.section_end())
      if (Error E = readRelocations(Section, **Target))
        return E;
  }
  for (ELFSymbolRef Symbol : Object.symbols())
    if (Error E = readSymbol(Symbol))
      return E;
  return Error::success();
}

static bool isDownward(const Label &L) {
  auto Holds = [&](auto Range) {
    return Range.first <= L.Offset && L.Offset < Range.second;
  };
  if (L.Offset >= L.In->Size || any_of(L.In->Extents, Holds) ||
      any_of(L.In->Functions, Holds))
    return false;
  // A label or an empty function may mark the end of upward code.
  auto EndsHere = [&](auto Range) { return Range.second == L.Offset; };
  auto StartsSoon = [&](auto Range) {
    return Range.first > L.Offset && Range.first < L.Offset + LongestPadding;
  };
  if (L.In->Extents.empty())
    return L.Size != 0 || !L.IsFunction;
  return L.Size != 0 || none_of(L.In->Extents, EndsHere) ||
         none_of(L.In->Extents, StartsSoon);
}

std::string Survey::findDownwardCode() const {
  bool MoreFiles = std::min(CompiledFiles, UnwindHeaders) > UpwardFiles;
  for (const Label &L : Labels) {
    if (!isDownward(L))
      continue;
    uint64_t Accounted = L.In->Extents.empty() ? CompleteFiles : DescribedFiles;
    if (Accounted != 0 && Accounted == UpwardFiles)
      return ("'" + L.Name + "'").str();
    if (MoreFiles)
      return "a source file";
  }
  return "";
}

Expected<std::string> findDownwardCode(const ELFObjectFileBase &Object) {
  Survey Found(Object);
  if (Error E = Found.read())
    return E;
  return Found.findDownwardCode();
}

} // namespace mvx
