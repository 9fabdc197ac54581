//===- LinkLine.cpp - The files that a link's arguments name --------------===//

#include "tools/src/mvx-cc/LinkLine.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

using namespace clang::options;
using namespace llvm;

namespace mvx::cc {

/// The linker's options whose value, if it is the next word, may happen to be
/// the name of an object or library. Dashes are left off.
static constexpr StringRef TakesValue[] = {"o",
                                           "output",
                                           "h",
                                           "soname",
                                           "f",
                                           "auxiliary",
                                           "F",
                                           "filter",
                                           "R",
                                           "rpath",
                                           "just-symbols",
                                           "rpath-link",
                                           "I",
                                           "exclude-libs",
                                           "dynamic-linker",
                                           "audit",
                                           "P",
                                           "depaudit",
                                           "plugin",
                                           "out-implib",
                                           "load-pass-plugin",
                                           "T",
                                           "script",
                                           "Map",
                                           "e",
                                           "entry",
                                           "u",
                                           "undefined",
                                           "y",
                                           "wrap",
                                           "z",
                                           "m",
                                           "version-script"};

namespace {

/// A word for the linker, or several for clang.
struct Token {
  Words Spelling;
  /// What the linker will see, where that matters to us.
  std::string LinkerWord;
  const Source *Code = nullptr;
};

class LinkLineReader {
public:
  LinkLineReader(const Request &R, bool Static)
      : R(R), AlwaysStatic(Static || R.has(OPT_r)),
        Static(R.has(OPT_static, OPT_static_pie)) {}

  Expected<LinkLine> read();

private:
  Error tokenize();
  std::optional<std::string> valueOf(size_t &Index, StringRef Short,
                                     StringRef Long) const;
  void findSearchPath();
  std::string findLibrary(StringRef Name) const;
  std::string findOrNoteLibrary(StringRef Name, LinkLine &Line) const;
  Words findScripts() const;
  void followState(StringRef Option);
  Error open(const std::string &Path, LinkItem &Item);

  const Request &R;
  const bool AlwaysStatic;
  bool Static;
  std::vector<bool> SavedStates;
  std::vector<Token> Tokens;
  Words SearchPath;
  StringMap<std::shared_ptr<InputFile>> Opened;
};

} // namespace

Error LinkLineReader::tokenize() {
  auto NextSource = R.Sources.begin();
  for (auto [Position, Argument] : enumerate(R.Arguments)) {
    if (NextSource != R.Sources.end() && NextSource->Position == Position) {
      Tokens.push_back({{}, "", &*NextSource++});
    } else if (Argument.is(OPT_INPUT)) {
      Tokens.push_back({Argument.Words, Argument.Values[0]});
    } else if (Argument.is(OPT_l)) {
      Tokens.push_back({Argument.Words, "-l" + Argument.Values[0]});
    } else if (Argument.is(OPT_Wl_COMMA, OPT_Xlinker)) {
      SmallVector<const char *> Given;
      for (const std::string &Value : Argument.Values)
        Given.push_back(Value.c_str());
      Expected<Words> Expanded = expandResponseFiles(Given);
      if (!Expanded)
        return Expanded.takeError();
      for (const std::string &Word : *Expanded)
        Tokens.push_back({{"-Xlinker", Word}, Word});
    } else if (!Argument.is(OPT_o, OPT_x, OPT_M_Group, OPT__HASH_HASH_HASH) &&
               !isIgnored(Argument)) {
      Tokens.push_back({Argument.Words, ""});
    }
  }
  return Error::success();
}

/// The value in -sVALUE, -s VALUE, --long=VALUE or --long VALUE, where one dash
/// does for two. \p Index moves to the last token that the option takes.
std::optional<std::string>
LinkLineReader::valueOf(size_t &Index, StringRef Short, StringRef Long) const {
  StringRef Word = Tokens[Index].LinkerWord;
  if (!Word.starts_with("--"))
    Long = Long.drop_front();
  if (!Word.empty() && (Word == Short || Word == Long)) {
    if (Index + 1 == Tokens.size())
      return std::nullopt;
    return Tokens[++Index].LinkerWord;
  }
  if (Word.consume_front((Long + "=").str()) ||
      (!Short.empty() && Word.consume_front(Short)))
    return Word.str();
  return std::nullopt;
}

/// Clang puts -L first, then the system's folders, then LIBRARY_PATH and what
/// -Wl adds. The linker's own folders come last.
void LinkLineReader::findSearchPath() {
  const ClangArgument *Sysroot = R.last(OPT__sysroot_EQ);
  std::string Root = Sysroot ? Sysroot->Values[0] : "";
  auto Add = [&](StringRef Folder) {
    bool InRoot = Folder.consume_front("=");
    SearchPath.push_back((InRoot ? Root : "") + Folder.str());
  };
  for (const ClangArgument &Argument : R.Arguments)
    if (Argument.is(OPT_L))
      Add(Argument.Values[0]);

  std::string Multiarch = "lib/" + R.Architecture + "-linux-gnu";
  std::string Sized = R.Architecture == "i386" ? "lib32" : "lib64";
  for (const std::string &Folder : {Multiarch, Sized, std::string("lib")}) {
    Add("=/" + Folder);
    Add("=/usr/" + Folder);
  }
  std::string FromEnvironment =
      sys::Process::GetEnv("LIBRARY_PATH").value_or("");
  for (StringRef Folder : split(FromEnvironment, ':'))
    if (!Folder.empty())
      Add(Folder);
  for (size_t I = 0; I < Tokens.size(); ++I)
    if (std::optional<std::string> Folder = valueOf(I, "-L", "--library-path"))
      Add(*Folder);
  for (const std::string &Folder : {Multiarch, Sized, std::string("lib")})
    Add("=/usr/local/" + Folder);
}

std::string LinkLineReader::findLibrary(StringRef Name) const {
  Words Candidates;
  if (Name.consume_front(":")) {
    Candidates.push_back(Name.str());
  } else {
    if (!Static && !AlwaysStatic)
      Candidates.push_back(("lib" + Name + ".so").str());
    Candidates.push_back(("lib" + Name + ".a").str());
  }
  for (const std::string &Folder : SearchPath)
    for (const std::string &Candidate : Candidates)
      if (std::string Path = (Folder + Twine('/') + Candidate).str();
          sys::fs::is_regular_file(Path))
        return Path;
  return "";
}

std::string LinkLineReader::findOrNoteLibrary(StringRef Name,
                                              LinkLine &Line) const {
  std::string Path = findLibrary(Name);
  if (Path.empty())
    Line.OtherLibraries.push_back(Name.consume_front(":") ? Name.str()
                                                          : "lib" + Name.str());
  return Path;
}

Words LinkLineReader::findScripts() const {
  Words Paths;
  auto Add = [&](const std::string &Name) {
    std::string Path =
        sys::fs::is_regular_file(Name) ? Name : findLibrary(":" + Name);
    if (!Path.empty())
      Paths.push_back(Path);
  };
  for (const ClangArgument &Argument : R.Arguments)
    if (Argument.is(OPT_T))
      Add(Argument.Values[0]);
  for (size_t I = 0; I < Tokens.size(); ++I) {
    if (auto Name = valueOf(I, "-T", "--script"))
      Add(*Name);
    else if (auto Name = valueOf(I, "-dT", "--default-script"))
      Add(*Name);
  }
  return Paths;
}

void LinkLineReader::followState(StringRef Option) {
  if (is_contained({"Bstatic", "static", "dn", "non_shared"}, Option)) {
    Static = true;
  } else if (is_contained({"Bdynamic", "dy", "call_shared"}, Option)) {
    Static = false;
  } else if (Option == "push-state") {
    SavedStates.push_back(Static);
  } else if (Option == "pop-state" && !SavedStates.empty()) {
    Static = SavedStates.back();
    SavedStates.pop_back();
  }
}

/// A file that is missing is left for clang or the linker to report.
Error LinkLineReader::open(const std::string &Path, LinkItem &Item) {
  if (!sys::fs::is_regular_file(Path))
    return Error::success();
  std::shared_ptr<InputFile> &File = Opened[Path];
  if (!File)
    if (Error E = InputFile::open(Path).moveInto(File))
      return E;
  Item.File = File;
  return Error::success();
}

Expected<LinkLine> LinkLineReader::read() {
  if (Error E = tokenize())
    return E;
  findSearchPath();

  LinkLine Line;
  Line.Scripts = findScripts();
  for (size_t I = 0; I < Tokens.size(); ++I) {
    size_t First = I;
    StringRef Word = Tokens[I].LinkerWord, Option = Word.ltrim('-');
    std::string Path;
    if (!Word.starts_with("-"))
      Path = Word;
    else if (is_contained(TakesValue, Option))
      I += I + 1 < Tokens.size() && !Tokens[I + 1].Code;
    else if (valueOf(I, "-L", "--library-path"))
      Path.clear(); // With one dash, it would pass for -l.
    else if (auto Name = valueOf(I, "-l", "--library"))
      Path = findOrNoteLibrary(*Name, Line);
    else if (auto Name = valueOf(I, "", "--dependency-file"))
      Line.DependencyFile = *Name;
    else
      followState(Option);

    LinkItem &Item = Line.Items.emplace_back();
    Item.Code = Tokens[First].Code;
    for (size_t K = First; K <= I; ++K)
      append_range(Item.Spelling, Tokens[K].Spelling);
    if (Error E = open(Path, Item))
      return E;
  }
  return Line;
}

Expected<LinkLine> readLinkLine(const Request &R, bool Static) {
  return LinkLineReader(R, Static).read();
}

} // namespace mvx::cc
