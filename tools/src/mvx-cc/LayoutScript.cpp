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
               const Placement &Trial, Arranger &Places)
      : Build(Build), Variant(Variant), Trial(Trial), Places(Places) {}

  void addSection(const MappedOutput &Output);

  LayoutScript Result;

private:
  std::string selector(const MappedOutput &Output, const MappedSection &Input);
  void findBlocks(const MappedOutput &Output);
  void addMarks(const MappedOutput &Output, const MappedSection &Input,
                uint64_t Offset, Block &To) const;

  const abi::Manifest &Build;
  unsigned Variant;
  const Placement &Trial;
  Arranger &Places;
  StringMap<std::string> FilePatterns;
  /// Of the current section.
  std::vector<Block> Blocks;
  std::vector<std::string> Selectors;
};

} // namespace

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

void ScriptWriter::addMarks(const MappedOutput &Output,
                            const MappedSection &Input, uint64_t Offset,
                            Block &To) const {
  auto It = partition_point(Trial.Symbols, [&](const PlacedSymbol &Symbol) {
    return std::tie(Symbol.Section, Symbol.Address) <
           std::tie(Output.Name, Input.Address);
  });
  for (; It != Trial.Symbols.end() && It->Section == Output.Name &&
         It->Address < Input.Address + Input.Size;
       ++It)
    To.Marks.push_back({It->Identity, Offset + It->Address - Input.Address});
}

/// Sections that a script cannot tell apart form one block.
void ScriptWriter::findBlocks(const MappedOutput &Output) {
  Blocks.clear();
  Selectors.clear();
  StringMap<size_t> Index;
  StringMap<unsigned> Nameless;
  for (const MappedSection &Input : Output.Inputs) {
    std::string Selector = selector(Output, Input);
    if (Selector.empty() || (Input.Size == 0 && !Index.contains(Selector)))
      continue;
    auto [Entry, IsNew] = Index.try_emplace(Selector, Blocks.size());
    if (IsNew) {
      Blocks.emplace_back();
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

void ScriptWriter::addSection(const MappedOutput &Output) {
  findBlocks(Output);
  raw_string_ostream OS(Result.Text);
  OS << "  " << Output.Name << " : ALIGN(" << LowByteValues << ") {\n";
  // Every thread pays for each byte of these, and the loader has few to spare.
  bool IsThreadLocal = Output.Name == ".tdata" || Output.Name == ".tbss";
  uint64_t End = 0;
  for (auto [Which, Offset] :
       Places.arrange(Variant, Blocks, IsThreadLocal ? 0 : MaxLeadingGap)) {
    OS << formatv("    . += (({0:x} - ABSOLUTE(.)) & 0xff) + {1:x}; {2}\n",
                  Offset % LowByteValues,
                  alignDown(Offset - End, LowByteValues), Selectors[Which]);
    End = Offset + Blocks[Which].Size;
    for (const Mark &M : Blocks[Which].Marks)
      Result.LowBytes[M.Identity] = (Offset + M.Offset) % LowByteValues;
  }
  if (!IsThreadLocal)
    OS << formatv("    . += ({0:x} - ABSOLUTE(.)) & 0xff;\n",
                  abi::shiftOf(Build, Variant));
  OS << "  }\n";
}

LayoutScript writeLayoutScript(const abi::Manifest &Build, unsigned Variant,
                               const Placement &Trial,
                               ArrayRef<MappedOutput> Map, Arranger &Places) {
  ScriptWriter Writer(Build, Variant, Trial, Places);
  Writer.Result.Text = "OVERWRITE_SECTIONS {\n";
  for (const MappedOutput &Output : Map)
    if (is_contained(Arranged, Output.Name) &&
        any_of(Output.Inputs, [](const MappedSection &S) { return S.Size; }))
      Writer.addSection(Output);
  Writer.Result.Text += "}\n";
  return std::move(Writer.Result);
}

} // namespace mvx::cc
