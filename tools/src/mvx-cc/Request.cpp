//===- Request.cpp - What a command line asks for -------------------------===//

#include "tools/src/mvx-cc/Request.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Triple.h"

using namespace clang::options;
using namespace llvm;

namespace mvx::cc {

/// Nothing for a file that goes to the linker.
static std::optional<SourceKind> classify(StringRef Path, StringRef Language) {
  if (Language.ends_with("-header"))
    return SourceKind::Header;
  if (Language.ends_with("cpp-output"))
    return SourceKind::Preprocessed;
  if (Language.starts_with("assembler") || Language == "ir")
    return SourceKind::Unchecked;
  if (Language != "none" || Path == "-")
    return SourceKind::Code;

  StringRef Extension = sys::path::extension(Path);
  if (is_contained({".c", ".C", ".cc", ".CC", ".cp", ".cpp", ".CPP", ".cxx",
                    ".CXX", ".c++", ".C++", ".cppm", ".ccm", ".cxxm", ".c++m",
                    ".m", ".M", ".mm"},
                   Extension))
    return SourceKind::Code;
  if (is_contained({".i", ".ii", ".mi", ".mii"}, Extension))
    return SourceKind::Preprocessed;
  if (is_contained({".s", ".S", ".asm", ".ll", ".bc"}, Extension))
    return SourceKind::Unchecked;
  if (is_contained({".h", ".H", ".hh", ".hpp", ".hxx"}, Extension))
    return SourceKind::Header;
  return std::nullopt;
}

/// Rewrites two spellings into their plain equivalents, as clang does: the
/// files after `--`, and -Wp,-MD,FILE.
static Words normalize(const ClangArguments &Parsed) {
  Words Out;
  for (const ClangArgument &Argument : Parsed) {
    const Words &Values = Argument.Values;
    if (Argument.is(OPT__DASH_DASH))
      for (const std::string &File : Values)
        Out.push_back(File.size() > 1 && File[0] == '-' ? "./" + File : File);
    else if (Argument.is(OPT_Wp_COMMA) && Values.size() == 2 &&
             (Values[0] == "-MD" || Values[0] == "-MMD"))
      append_values(Out, Values[0], "-MF", Values[1]);
    else
      append_range(Out, Argument.Words);
  }
  return Out;
}

/// Moves our flags into R.Flags and all else into R.Arguments.
static Error separateFlags(const ClangArguments &Parsed, Request &R) {
  for (auto It = Parsed.begin(); It != Parsed.end(); ++It) {
    // Clang has no -n. The linker's comes inside -Wl or after -Xlinker.
    if (It->Words[0] == "-n") {
      if (Error E =
              parseCount(++It == Parsed.end() ? "" : It->Words[0], R.Flags))
        return E;
      continue;
    }
    std::string Word = It->Words[0];
    if (Word == "--seed" && std::next(It) != Parsed.end())
      Word += "=" + (++It)->Words[0];
    Expected<bool> Ours = parseModeFlag(Word, R.Flags);
    if (!Ours)
      return Ours.takeError();
    if (!*Ours)
      R.Arguments.push_back(*It);
  }
  return Error::success();
}

static void findSources(Request &R) {
  std::string Language = "none";
  for (auto [Position, Argument] : enumerate(R.Arguments)) {
    if (Argument.is(OPT_x))
      Language = Argument.Values[0];
    if (!Argument.is(OPT_INPUT))
      continue;
    const std::string &Path = Argument.Values[0];
    if (std::optional<SourceKind> Kind = classify(Path, Language))
      R.Sources.push_back({Path, Language, *Kind, Position});
  }
}

static std::string findArchitecture(const Request &R) {
  bool Is32Bit = false;
  if (const ClangArgument *Target = R.last(OPT_target)) {
    Triple Parsed(Triple::normalize(Target->Values[0]));
    if (!Parsed.isX86() || !Parsed.isOSLinux() || Parsed.isX32())
      return join(Target->Words, " ");
    Is32Bit = Parsed.isArch32Bit();
  }
  if (const ClangArgument *Size = R.last(OPT_m16, OPT_m32, OPT_mx32, OPT_m64)) {
    if (Size->is(OPT_m16, OPT_mx32))
      return Size->Words[0];
    Is32Bit = Size->is(OPT_m32);
  }
  return Is32Bit ? "i386" : "x86_64";
}

/// Whether clang prints an answer for \p Argument, whatever else it is given.
static bool isQuestion(const ClangArgument &Argument) {
  StringRef Name = Argument.Option.getName();
  return Argument.is(OPT_help, OPT__help_hidden, OPT__version, OPT_dumpmachine,
                     OPT_dumpversion, OPT_dumpspecs, OPT_autocomplete) ||
         (!Argument.is(OPT_INPUT, OPT_UNKNOWN) &&
          (Name.starts_with("print-") || Name.starts_with("ccc-print-")));
}

/// Build systems learn which linker they have from `-Wl,--version` and the
/// like.
static bool onlyAsksLinker(const Request &R) {
  bool HasInput = R.has(OPT_INPUT, OPT_l);
  for (const ClangArgument &Argument : R.Arguments)
    if (Argument.is(OPT_Wl_COMMA, OPT_Xlinker))
      for (StringRef Value : Argument.Values) {
        if (Value == "--version" || Value == "--help")
          return true;
        HasInput |= !Value.starts_with("-") || Value.starts_with("-l");
      }
  return !HasInput;
}

static Action findAction(const Request &R) {
  if (any_of(R.Arguments, isQuestion))
    return Action::Ask;
  size_t Inputs = count_if(
      R.Arguments, [](const ClangArgument &A) { return A.is(OPT_INPUT); });
  bool OnlySources = Inputs && Inputs == R.Sources.size();
  if (R.has(OPT_E, OPT_M, OPT_MM)) {
    // Clang preprocesses files of unknown type too, and decides by itself.
    return OnlySources && R.Flags.isComplete() && !R.has(OPT__HASH_HASH_HASH)
               ? Action::Preprocess
               : Action::Ask;
  }
  for (const ClangArgument &Argument : R.Arguments)
    if (Argument.is(OPT_Action_Group, OPT_emit_ast) && !Argument.is(OPT_c))
      return Action::Ask;

  bool HasCode = any_of(
      R.Sources, [](const Source &S) { return S.Kind != SourceKind::Header; });
  if (R.has(OPT_c))
    return HasCode ? Action::Compile : Action::Ask;
  if (!HasCode && OnlySources)
    return Action::Ask;
  return onlyAsksLinker(R) ? Action::Ask : Action::Link;
}

bool isIgnored(const ClangArgument &Argument) {
  // A .dwo file would be named after a temporary file, and lost with it.
  return Argument.is(OPT_gsplit_dwarf, OPT_gsplit_dwarf_EQ) ||
         // The command line names temporary files, which differ in each build.
         Argument.is(OPT_grecord_command_line, OPT_frecord_command_line) ||
         // Our objects suit ar and nm anyway, and our links take bitcode.
         Argument.is(OPT_ffat_lto_objects);
}

bool Request::usesLTO() const {
  const ClangArgument *Choice = last(OPT_flto_EQ, OPT_fno_lto);
  return Choice && !Choice->is(OPT_fno_lto);
}

Expected<Request> parseRequest(ArrayRef<std::string> Given, bool IsCxx) {
  Expected<ClangArguments> Raw = ClangArguments::parse(Given);
  if (!Raw)
    return Raw.takeError();
  Expected<ClangArguments> Parsed = ClangArguments::parse(normalize(*Raw));
  if (!Parsed)
    return Parsed.takeError();

  Request R;
  R.IsCxx = IsCxx;
  if (Error E = separateFlags(*Parsed, R))
    return E;
  findSources(R);
  R.Architecture = findArchitecture(R);
  R.Wanted = findAction(R);
  if (const ClangArgument *Output = R.last(OPT_o))
    R.Output = Output->Values[0];
  return R;
}

} // namespace mvx::cc
