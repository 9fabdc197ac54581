//===- Main.cpp - mvx-inspect: what a file with variants holds ------------===//

#include "tools/src/mvx-inspect/Diversity.h"
#include "tools/src/mvx-inspect/Extract.h"
#include "tools/src/mvx-inspect/Report.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace mvx;

static constexpr char Help[] =
    R"(Usage: mvx-inspect [--json] [--diversity] [--extract DIR] FILE

Shows the variants in a program, shared library, object or archive from mvx-cc.

  --json          Print the report as JSON
  --diversity     Also measure how far the code and the structs of a linked file's
                  variants differ
  --extract DIR   Write each variant as a plain file, DIR/variant0, variant1, ...,
                  and the report as DIR/manifest.json
  --help, --version
)";

namespace {

struct Options {
  bool Json = false, Diversity = false;
  std::optional<std::string> Folder;
  std::vector<std::string> Files;
  /// What to print instead of doing anything.
  StringRef Answer;
};

} // namespace

static Expected<Options> parseOptions(ArrayRef<const char *> Words) {
  Options Result;
  for (size_t I = 0; I < Words.size(); ++I) {
    StringRef Word = Words[I];
    if (Word == "--") {
      append_range(Result.Files, Words.drop_front(I + 1));
      break;
    }
    if (Word == "--help" || Word == "-h")
      Result.Answer = Help;
    else if (Word == "--version")
      Result.Answer = "mvx-inspect (mvx) " MVX_VERSION "\n";
    else if (Word == "--json")
      Result.Json = true;
    else if (Word == "--diversity")
      Result.Diversity = true;
    else if (Word == "--extract")
      Result.Folder = ++I < Words.size() ? Words[I] : "";
    else if (Word.consume_front("--extract="))
      Result.Folder = Word;
    else if (Word.starts_with("-"))
      return createStringError("unknown option '" + Word + "' (see --help)");
    else
      Result.Files.push_back(Word.str());
  }
  if (Result.Folder && Result.Folder->empty())
    return createStringError("'--extract' needs a folder");
  if (Result.Answer.empty() && Result.Files.size() != 1)
    return createStringError("expected one file (see --help)");
  return Result;
}

static Error inspectFile(const Options &Wanted) {
  const std::string &Path = Wanted.Files[0];
  auto File = InputFile::open(Path);
  if (!File)
    return File.takeError();
  if (!(*File)->hasVariants())
    return createFileError(Path, createStringError("holds no variants"));
  Expected<json::Object> Report = inspect::describeFile(**File);
  if (!Report)
    return Report.takeError();
  if (Wanted.Diversity)
    if (Error E = inspect::describeDiversity(**File, *Report))
      return E;
  if (Wanted.Folder)
    if (Error E = inspect::extract(**File, *Report, *Wanted.Folder))
      return E;

  if (Wanted.Json)
    outs() << formatv("{0:2}\n", json::Value(std::move(*Report)));
  else
    inspect::printText(*Report, Path, outs());
  return Error::success();
}

int main(int Argc, const char **Argv) {
  Expected<Options> Wanted = parseOptions({Argv + 1, Argv + Argc});
  if (Wanted && !Wanted->Answer.empty()) {
    outs() << Wanted->Answer;
    return 0;
  }
  Error Problem = Wanted ? inspectFile(*Wanted) : Wanted.takeError();
  if (!Problem)
    return 0;
  WithColor::error(errs(), "mvx-inspect")
      << toString(std::move(Problem)) << '\n';
  return 1;
}
