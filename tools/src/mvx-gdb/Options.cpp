//===- Options.cpp - mvx-gdb's command line -------------------------------===//

#include "tools/src/mvx-gdb/Options.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace mvx::gdb {

static constexpr char Help[] =
    R"(Usage: mvx-gdb [OPTION...] PROGRAM [ARGUMENT...]
  or:  mvx-gdb [OPTION...] --core CORE PROGRAM

Opens gdb on one variant of a program from mvx-cc. With the first form, gdb's
'run' starts that variant alone, without the monitor.

  --variant N       Take variant N. The default is the variant that left the
                    core, or else 0
  --core CORE       Examine a core file
  --debug-dir DIR   Look for separate debug files below DIR, and then below
                    /usr/lib/debug
  --gdb PROGRAM     Run this debugger instead of gdb
  --help, --version

All other options before PROGRAM go to gdb, such as -batch and -ex COMMAND.
)";

/// gdb's options that take a value. It accepts them with one dash or two.
static constexpr StringLiteral GdbOptionsWithValue[] = {
    "D",
    "annotate",
    "b",
    "baud",
    "cd",
    "command",
    "d",
    "data-directory",
    "directory",
    "early-init-command",
    "early-init-eval-command",
    "eiex",
    "eix",
    "eval-command",
    "ex",
    "i",
    "iex",
    "init-command",
    "init-eval-command",
    "interpreter",
    "ix",
    "l",
    "t",
    "tty",
    "ui",
    "x"};

/// Returns false if \p Name is not one of our options with a value.
static Expected<bool> takeOwn(StringRef Name, StringRef Value, Options &Out) {
  bool IsCore = is_contained({"--core", "-core", "-c"}, Name);
  if (!IsCore && !is_contained({"--variant", "--debug-dir", "--gdb"}, Name))
    return false;
  if (Value.empty())
    return createStringError("'" + Name + "' needs a value");
  if (IsCore)
    Out.Core = Value;
  else if (Name == "--debug-dir")
    Out.DebugRoots.push_back(Value.str());
  else if (Name == "--gdb")
    Out.Debugger = Value;
  else if (Value.getAsInteger(10, Out.Variant.emplace()))
    return createStringError("'--variant' needs a number, not '" + Value + "'");
  return true;
}

Expected<Options> parseOptions(ArrayRef<const char *> Words) {
  Options Out;
  while (!Words.empty() && Words.front()[0] == '-') {
    StringRef Word = Words.consume_front();
    // gdb's own --args also means that the program comes next.
    if (is_contained({"--", "--args", "-args"}, Word))
      break;
    if (is_contained({"--help", "-h", "--version"}, Word)) {
      Out.Answer =
          Word == "--version" ? "mvx-gdb (mvx) " MVX_VERSION "\n" : Help;
      return Out;
    }
    auto [Name, Value] = Word.split('=');
    bool IsSeparate = Name == Word && !Words.empty();
    Expected<bool> IsOwn = takeOwn(Name, IsSeparate ? Words[0] : Value, Out);
    if (!IsOwn)
      return IsOwn.takeError();
    if (*IsOwn) {
      Words = Words.drop_front(IsSeparate);
      continue;
    }
    Out.ForDebugger.push_back(Word.str());
    if (IsSeparate && is_contained(GdbOptionsWithValue, Word.ltrim('-')))
      Out.ForDebugger.emplace_back(Words.consume_front());
  }
  if (Words.empty())
    return createStringError("expected a program (see --help)");
  Out.Program = Words.consume_front();
  Out.Arguments.assign(Words.begin(), Words.end());
  if (Out.Core && !Out.Arguments.empty())
    return createStringError("with '--core', nothing may follow the program");
  return Out;
}

} // namespace mvx::gdb
