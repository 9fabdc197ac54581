//===- ClangArguments.cpp - A command line, read as clang reads it --------===//

#include "tools/src/common/ClangArguments.h"

#include "llvm/Option/ArgList.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/VirtualFileSystem.h"

using namespace clang::options;
using namespace llvm;

namespace mvx {

Expected<ClangArguments> ClangArguments::parse(ArrayRef<std::string> Words) {
  std::vector<const char *> Pointers;
  for (const std::string &Word : Words)
    Pointers.push_back(Word.c_str());
  opt::InputArgList List(Pointers.data(), Pointers.data() + Pointers.size());

  ClangArguments Result;
  for (unsigned Next = 0; Next < Words.size();) {
    unsigned First = Next;
    if (Words[First].empty()) { // clang skips these too.
      ++Next;
      continue;
    }
    std::unique_ptr<opt::Arg> Parsed = clang::getDriverOptTable().ParseOneArg(
        List, Next, opt::Visibility(ClangOption));
    if (!Parsed)
      return createStringError("argument to '" + Words[First] + "' is missing");
    Result.Arguments.push_back(
        {Parsed->getOption(),
         {Parsed->getValues().begin(), Parsed->getValues().end()},
         Words.slice(First, Next - First).vec()});
  }
  return Result;
}

/// Headers are precompiled, and nothing of them reaches the linker.
static bool isHeader(StringRef File, StringRef Language) {
  if (Language != "none")
    return Language.ends_with("-header");
  return is_contained({".h", ".H", ".hh", ".hpp", ".hxx"},
                      sys::path::extension(File));
}

bool ClangArguments::links() const {
  if (has(OPT_E, OPT_M, OPT_MM, OPT_S, OPT_c, OPT_fsyntax_only, OPT__analyze,
          OPT__precompile, OPT_emit_ast, OPT_verify_pch))
    return false;
  StringRef Language = "none";
  for (const ClangArgument &Argument : Arguments) {
    if (Argument.is(OPT_x))
      Language = Argument.Values[0];
    else if (Argument.Option.hasFlag(LinkerInput))
      return true;
    else if (Argument.is(OPT_INPUT, OPT__DASH_DASH))
      for (const std::string &File : Argument.Values)
        if (!isHeader(File, Language))
          return true;
  }
  return false;
}

namespace {

/// LLVM notices a response file that names itself, but not a few that each name
/// the next many times over, nor one without an end.
class LimitedFileSystem : public vfs::ProxyFileSystem {
public:
  static constexpr uint64_t MaxFiles = 1000, MaxMebibytes = 64;

  LimitedFileSystem() : ProxyFileSystem(vfs::getRealFileSystem()) {}

  ErrorOr<std::unique_ptr<vfs::File>>
  openFileForRead(const Twine &Path) override {
    if (ErrorOr<vfs::Status> Found = status(Path)) {
      Bytes += Found->getSize();
      Exceeded = ++Files > MaxFiles || Bytes > MaxMebibytes << 20 ||
                 (Found->getType() == sys::fs::file_type::character_file &&
                  Path.str() != "/dev/null");
    }
    if (Exceeded)
      return std::errc::file_too_large;
    return ProxyFileSystem::openFileForRead(Path);
  }

  bool Exceeded = false;

private:
  uint64_t Files = 0, Bytes = 0;
};

} // namespace

Expected<std::vector<std::string>>
expandResponseFiles(ArrayRef<const char *> Words) {
  BumpPtrAllocator Allocator;
  SmallVector<const char *> Expanded(Words);
  LimitedFileSystem Files;
  Error Problem =
      cl::ExpansionContext(Allocator, cl::TokenizeGNUCommandLine, &Files)
          .expandResponseFiles(Expanded);
  if (Files.Exceeded)
    return createStringError(toString(std::move(Problem)) + " (the limit is " +
                             Twine(Files.MaxFiles) + " response files of " +
                             Twine(Files.MaxMebibytes) +
                             " MiB in all, and no devices)");
  if (Problem)
    return Problem;
  return std::vector<std::string>(Expanded.begin(), Expanded.end());
}

} // namespace mvx
