//===- LayoutScript.cpp - The linker script that lays out a variant -------===//
//
// The script describes only the insides of the usual output sections, so the
// rest of the file is as lld would make it:
//
//     OVERWRITE_SECTIONS {
//       .text : ALIGN(256) {
//         . += ((0x30 - ABSOLUTE(.)) & 0xff) + 0x0; "a.o"(".text.main")
//         . += ((0xa0 - ABSOLUTE(.)) & 0xff) + 0x0; "libc.a:exit.o"(".text")
//         . += (0x80 - ABSOLUTE(.)) & 0xff;
//       }
//     }
//
// Each line asks for its low byte outright, so a size that differs from the
// trial's moves nothing else off its own. The last one shifts what follows and
// cannot be rearranged: the PLT, and sections with names of their own.
//
// lld compares each line with every section of the link, so a large program
// cannot have a line for each. There, blocks that have a symbol of their own
// follow the lines, in the order of a list of symbols, with sections of padding
// between them.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-cc/LayoutScript.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using mvx::abi::LowByteValues;

namespace mvx::cc {

static constexpr StringRef Arranged[] = {
    ".text", ".rodata", ".data.rel.ro", ".data",  ".bss", ".tdata",
    ".tbss", ".ltext",  ".lrodata",     ".ldata", ".lbss"};

/// A gap at the start varies the distances from one section to another.
static constexpr uint64_t MaxLeadingGap = 4096;

/// The most comparisons of a line with a section that one output section may
/// cost lld: about a tenth of a second.
static constexpr uint64_t MaxComparisons = 20'000'000;
/// Thread-local variables always get lines, as do this many other blocks.
static constexpr size_t FewLines = 500;

/// A pattern for the file that the map calls \p File, or nothing.
static std::string filePattern(StringRef File) {
  // What LTO generates is named after the link's output, which may change.
  if (size_t At = File.rfind(".lto."); At != File.npos &&
                                       !sys::fs::is_regular_file(File) &&
                                       !File.ends_with(")")) {
    std::string Pattern = "*";
    for (char C : File.drop_front(At))
      Pattern += isAlnum(C) || C == '.' ? C : '?';
    return Pattern;
  }
  if (File.contains('"'))
    return "";
  if (File.ends_with(")"))
    for (size_t At = File.find('('); At != File.npos;
         At = File.find('(', At + 1))
      if (sys::fs::is_regular_file(File.take_front(At)))
        return formatv("\"{0}:{1}\"", File.take_front(At),
                       File.slice(At + 1, File.size() - 1));
  return formatv("\"{0}\"", File);
}

namespace {

class ScriptWriter {
public:
  ScriptWriter(const abi::Manifest &Build, unsigned Variant,
               const Placement &Trial, ArrayRef<MappedOutput> Map,
               Arranger &Places);

  void addSection(const MappedOutput &Output);

  LayoutScript Result;

private:
  std::string selector(const MappedOutput &Output, const MappedSection &Input);
  void findBlocks(const MappedOutput &Output);
  void addMarks(const MappedOutput &Output, const MappedSection &Input,
                uint64_t Offset, Block &To) const;
  ArrayRef<PlacedSymbol> symbolsIn(const MappedOutput &Output,
                                   const MappedSection &Input) const;
  StringRef ownSymbolOf(const MappedOutput &Output,
                        const MappedSection &Input) const;
  void addGap(const MappedOutput &Output, uint64_t Size);

  const abi::Manifest &Build;
  unsigned Variant;
  const Placement &Trial;
  Arranger &Places;
  StringMap<std::string> FilePatterns;
  StringMap<unsigned> Namesakes;
  size_t MaxLines = 0;
  /// Of the current section. A block that is listed by its symbol has that in
  /// place of a selector.
  std::vector<Block> Blocks;
  std::vector<std::string> Selectors;
};

} // namespace

ScriptWriter::ScriptWriter(const abi::Manifest &Build, unsigned Variant,
                           const Placement &Trial, ArrayRef<MappedOutput> Map,
                           Arranger &Places)
    : Build(Build), Variant(Variant), Trial(Trial), Places(Places) {
  for (const PlacedSymbol &Symbol : Trial.Symbols)
    ++Namesakes[Symbol.Name];
  size_t Sections = 1;
  for (const MappedOutput &Output : Map)
    Sections += Output.Inputs.size();
  MaxLines = std::max<size_t>(MaxComparisons / Sections, FewLines);
}

/// How a script names \p Input, or nothing if it cannot.
std::string ScriptWriter::selector(const MappedOutput &Output,
                                   const MappedSection &Input) {
  if (Input.Name.contains('"'))
    return "";
  // The monitor knows a sanitizer's runtime by the range that its code spans.
  StringRef Runtime = Input.File.split("libclang_rt.").second;
  if (Output.Name == ".text" && Runtime.split(".a(").first.contains("san"))
    return "*libclang_rt.*san*.a:*(.text .text.*)";
  // Strings and constants that were merged go where their first source does.
  if (Input.File == "<internal>")
    return Output.Name.ends_with("rodata")
               ? formatv("INPUT_SECTION_FLAGS(SHF_MERGE) *(\"{0}\")",
                         Input.Name)
                     .str()
               : "";
  auto [Entry, IsNew] = FilePatterns.try_emplace(Input.File);
  if (IsNew)
    Entry->second = filePattern(Input.File);
  return Entry->second.empty()
             ? ""
             : formatv("{0}(\"{1}\")", Entry->second, Input.Name).str();
}

ArrayRef<PlacedSymbol>
ScriptWriter::symbolsIn(const MappedOutput &Output,
                        const MappedSection &Input) const {
  auto From = [&](uint64_t Address) {
    return partition_point(Trial.Symbols,
                           [&](const PlacedSymbol &Symbol) {
                             return std::tie(Symbol.Section, Symbol.Address) <
                                    std::tie(Output.Name, Address);
                           }) -
           Trial.Symbols.begin();
  };
  return ArrayRef(Trial.Symbols)
      .take_front(From(Input.Address + Input.Size))
      .drop_front(From(Input.Address));
}

/// A name by which the list of symbols can mean \p Input alone, or nothing.
StringRef ScriptWriter::ownSymbolOf(const MappedOutput &Output,
                                    const MappedSection &Input) const {
  for (const PlacedSymbol &Symbol : symbolsIn(Output, Input))
    if (Namesakes.lookup(Symbol.Name) == 1 &&
        Symbol.Name.find_first_of("#@ \t\r\n") == StringRef::npos)
      return Symbol.Name;
  return "";
}

void ScriptWriter::addMarks(const MappedOutput &Output,
                            const MappedSection &Input, uint64_t Offset,
                            Block &To) const {
  for (const PlacedSymbol &Symbol : symbolsIn(Output, Input))
    To.Marks.push_back(
        {Symbol.Identity, Offset + Symbol.Address - Input.Address});
}

static bool isThreadLocal(const MappedOutput &Output) {
  return Output.Name == ".tdata" || Output.Name == ".tbss";
}

/// Sections that a script cannot tell apart form one block.
void ScriptWriter::findBlocks(const MappedOutput &Output) {
  Blocks.clear();
  Selectors.clear();
  StringMap<size_t> Index;
  StringMap<unsigned> Nameless;
  StringMap<unsigned> Sharers;
  for (const MappedSection &Input : Output.Inputs)
    ++Sharers[selector(Output, Input)];
  bool IsLarge = Output.Inputs.size() > MaxLines && !isThreadLocal(Output);
  size_t Lines = 0;
  for (const MappedSection &Input : Output.Inputs) {
    std::string Selector = selector(Output, Input);
    // Those that do not name one file stand for several sections at once.
    bool NeedsLine = Input.File == "<internal>" ||
                     StringRef(Selector).starts_with("*libclang_rt") ||
                     Input.File.ends_with("crt1.o");
    bool IsListed = false;
    if (IsLarge && !NeedsLine && Sharers[Selector] == 1) {
      StringRef Symbol = ownSymbolOf(Output, Input);
      IsListed = !Symbol.empty();
      if (IsListed || Lines >= MaxLines)
        Selector = Symbol;
    }
    if (Selector.empty() || (Input.Size == 0 && !Index.contains(Selector)))
      continue;
    auto [Entry, IsNew] = Index.try_emplace(Selector, Blocks.size());
    if (IsNew) {
      Blocks.emplace_back().ComesLate = IsListed;
      Lines += !IsListed;
      Selectors.push_back(Selector);
    }
    Block &B = Blocks[Entry->second];
    uint64_t Offset = alignTo(B.Size, Input.Alignment);
    B.Size = Offset + Input.Size;
    B.Alignment = std::max(B.Alignment, Input.Alignment);
    addMarks(Output, Input, Offset, B);
    // String literals, jump tables and the like are known by their section.
    if (B.Marks.empty())
      B.Marks.push_back(
          {formatv(" {0} {1}", Input.Name, Nameless[Input.Name]++), Offset});
    // Garbage collectors scan from __data_start, which this file defines.
    B.ComesFirst |= Output.Name == ".data" &&
                    sys::path::filename(Input.File).ends_with("crt1.o");
  }
}

void ScriptWriter::addGap(const MappedOutput &Output, uint64_t Size) {
  if (Size == 0)
    return;
  Result.Order += nameOfGap(Result.Gaps.size()) + '\n';
  Result.Gaps.push_back({Output.Name.str(), Size});
}

void ScriptWriter::addSection(const MappedOutput &Output) {
  findBlocks(Output);
  raw_string_ostream OS(Result.Text);
  OS << "  " << Output.Name << " : ALIGN(" << LowByteValues << ") {\n";
  uint64_t End = 0;
  bool IsListing = false;
  // Every thread pays for each byte of its own, and the loader has few to
  // spare.
  for (auto [Which, Offset] : Places.arrange(
           Variant, Blocks, isThreadLocal(Output) ? 0 : MaxLeadingGap)) {
    const Block &B = Blocks[Which];
    if (!IsListing)
      OS << formatv("    . += (({0:x} - ABSOLUTE(.)) & 0xff) + {1:x}; {2}\n",
                    Offset % LowByteValues,
                    alignDown(Offset - End, LowByteValues),
                    B.ComesLate ? "" : Selectors[Which]);
    else if (Offset != alignTo(End, B.Alignment))
      addGap(Output, Offset - End);
    if (B.ComesLate)
      Result.Order += Selectors[Which] + '\n';
    IsListing = B.ComesLate;
    End = Offset + B.Size;
    for (const Mark &M : B.Marks)
      Result.LowBytes[M.Identity] = (Offset + M.Offset) % LowByteValues;
  }
  uint64_t Shift = abi::shiftOf(Build, Variant);
  if (IsListing)
    addGap(Output, (Shift - End) % LowByteValues);
  else if (!isThreadLocal(Output))
    OS << formatv("    . += ({0:x} - ABSOLUTE(.)) & 0xff;\n", Shift);
  OS << "  }\n";
}

LayoutScript writeLayoutScript(const abi::Manifest &Build, unsigned Variant,
                               const Placement &Trial,
                               ArrayRef<MappedOutput> Map, Arranger &Places) {
  ScriptWriter Writer(Build, Variant, Trial, Map, Places);
  Writer.Result.Text = "OVERWRITE_SECTIONS {\n";
  for (const MappedOutput &Output : Map)
    if (is_contained(Arranged, Output.Name) &&
        any_of(Output.Inputs, [](const MappedSection &S) { return S.Size; }))
      Writer.addSection(Output);
  Writer.Result.Text += "}\n";
  return std::move(Writer.Result);
}

} // namespace mvx::cc
