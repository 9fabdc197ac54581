//===- Options.cpp - The monitor's options --------------------------------===//

#include "runtime/monitor/session/Options.h"
#include "runtime/monitor/session/FixedOptions.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <unistd.h>

namespace mvx::monitor {

using container::Failure;
using container::Result;
using syscalls::quote;

using Names = std::initializer_list<std::string_view>;
/// What is wrong with an option, if anything.
using Problem = std::optional<std::string>;

static std::optional<Seconds> parseSeconds(const std::string &Text) {
  constexpr double Longest = 1e9;
  char *End;
  double Value = std::strtod(Text.c_str(), &End);
  std::string_view Unit = End;
  if (End == Text.c_str() || !(Value >= 0 && Value <= Longest))
    return std::nullopt;
  if (Unit == "ms")
    return Seconds(Value / 1000);
  if (Unit.empty() || Unit == "s")
    return Seconds(Value);
  return std::nullopt;
}

/// Counts insertions, deletions, replacements and swaps of neighbours.
static size_t editDistance(std::string_view A, std::string_view B) {
  std::vector Cost(A.size() + 1, std::vector<size_t>(B.size() + 1));
  for (size_t I = 0; I <= A.size(); ++I)
    for (size_t J = 0; J <= B.size(); ++J) {
      Cost[I][J] =
          !I || !J ? I + J
                   : std::min({Cost[I - 1][J] + 1, Cost[I][J - 1] + 1,
                               Cost[I - 1][J - 1] + (A[I - 1] != B[J - 1])});
      if (I > 1 && J > 1 && A[I - 1] == B[J - 2] && A[I - 2] == B[J - 1])
        Cost[I][J] = std::min(Cost[I][J], Cost[I - 2][J - 2] + 1);
    }
  return Cost[A.size()][B.size()];
}

/// A question that names the choice which Word mistypes or abbreviates, if any.
static std::string suggest(std::string_view Word, Names Choices) {
  constexpr size_t FarTooLong = 64;
  std::string_view Best;
  size_t Limit = std::clamp<size_t>(Word.size() / 3, 1, 3) + 1;
  for (std::string_view Choice : Choices) {
    size_t Distance = Word.size() > 3 && Choice.starts_with(Word)
                          ? 1
                          : editDistance(Word.substr(0, FarTooLong), Choice);
    if (Distance < Limit) {
      Limit = Distance;
      Best = Choice;
    }
  }
  return Best.empty() ? "" : " (did you mean " + std::string(Best) + "?)";
}

/// Choices are in the order of the enumeration.
template <class Enum>
static Problem choose(Enum &Chosen, const std::string &Name,
                      const std::string &Value, Names Choices) {
  if (const auto *Found = std::ranges::find(Choices, Value);
      Found != Choices.end()) {
    Chosen = static_cast<Enum>(Found - Choices.begin());
    return std::nullopt;
  }
  std::string List;
  for (const std::string_view &Choice : Choices) {
    if (!List.empty())
      List += &Choice + 1 == Choices.end() ? " or " : ", ";
    List += Choice;
  }
  return Name + " takes " + List + ", not " + quote(Value) +
         suggest(Value, Choices);
}

static Problem allowProgram(Options &Settings, const std::string &Value) {
  if (Value == "none" || !Settings.AllowedPrograms)
    Settings.AllowedPrograms.emplace();
  if (Value == "none")
    return std::nullopt;
  if (Value == "all") {
    Settings.AllowedPrograms->push_back(Value);
    return std::nullopt;
  }
  std::string Path = findProgram(Value);
  char Real[PATH_MAX];
  if (realpath(Path.empty() ? Value.c_str() : Path.c_str(), Real)) {
    Settings.AllowedPrograms->emplace_back(Real);
    return std::nullopt;
  }
  std::string Reason =
      Path.empty() ? "not found on PATH" : std::strerror(errno);
  return "--allow-exec: " + syscalls::escape(Value) + ": " + Reason +
         suggest(Value, {"all", "none"});
}

static Problem setReportFile(Options &Settings, const std::string &Value) {
  char Folder[PATH_MAX];
  if (Value.starts_with('/'))
    Settings.ReportFile = Value;
  else if (getcwd(Folder, sizeof(Folder)))
    Settings.ReportFile = Folder + ('/' + Value);
  else
    return std::string("--report: cannot name the working directory: ") +
           std::strerror(errno);
  return std::nullopt;
}

static Problem addLog(Options &Settings, const std::string &Value) {
  namespace fs = std::filesystem;
  std::error_code Error, Ignored;
  if (fs::is_directory(Value, Ignored) || Value.ends_with('/'))
    return "--uncompared takes a file, but " + quote(Value) + " is a folder";
  LogFile Log{fs::absolute(Value, Error), identify(Value)};
  if (Error)
    return "--uncompared: cannot name the working directory: " +
           Error.message();
  // A name such as /dev/stderr means something else to the monitor.
  if (std::string Real = fs::canonical(Value, Ignored);
      Log.Latest && (Real.empty() || Log.Path.starts_with("/dev/") ||
                     Log.Path.starts_with("/proc/")))
    Log.Path = Real;
  Settings.Uncompared.push_back(Log);
  return std::nullopt;
}

static Problem addHost(Options &Settings, const std::string &Value) {
  unsigned Variant = 0;
  auto [Rest, Error] =
      std::from_chars(Value.data(), Value.data() + Value.size(), Variant);
  if (Error != std::errc() || *Rest != '=')
    return "--remote takes a variant's number and a command, as in "
           "--remote 1='ssh host', not " +
           quote(Value);
  if (Variant == 0)
    return "--remote cannot move variant 0, which makes the program's calls";
  auto Command = splitWords(Rest + 1);
  if (!Command || Command->empty() || Variant >= MVX_MAX_VARIANTS)
    return "--remote " + quote(Value) + ": " +
           (!Command           ? Command.message()
            : Command->empty() ? "the command is missing"
                               : "no program has that many variants");
  Settings.Remote.Commands[Variant] = *Command;
  return std::nullopt;
}

static Problem addCommonFiles(Options &Settings, const std::string &Value) {
  std::error_code Error;
  Settings.Remote.CommonPaths.push_back(
      std::filesystem::absolute(Value, Error));
  if (Error || !identify(Value))
    return "--common-files: " + syscalls::escape(Value) + ": " +
           std::strerror(errno);
  return std::nullopt;
}

static Problem trustCode(Options &Settings, const std::string &Value) {
  std::error_code Error;
  Settings.TrustedCode.push_back(std::filesystem::weakly_canonical(
      std::filesystem::absolute(Value, Error), Error));
  if (Error)
    return "--trust-code: " + syscalls::escape(Value) + ": " + Error.message();
  return std::nullopt;
}

static Problem apply(Options &Settings, const std::string &Name,
                     const std::string &Value) {
  if (Name == "--lockstep")
    return choose(Settings.Mode, Name, Value,
                  {"strict", "selective", "isolated"});
  if (Name == "--threads")
    return choose(Settings.Threads, Name, Value, {"turns", "parallel"});
  if (Name == "--batching")
    return choose(Settings.Batching, Name, Value, {"busy", "always", "never"});
  if (Name == "--addresses")
    return choose(Settings.Addresses, Name, Value, {"equal", "own"});
  if (Name == "--on-alarm")
    return choose(Settings.OnAlarm, Name, Value,
                  {"stop", "restart", "process", "continue"});
  if (Settings.IsRehearsal &&
      (Name == "--allow-exec" || Name == "--uncompared" ||
       Name == "--common-files"))
    return std::nullopt;
  if (Name == "--allow-exec")
    return allowProgram(Settings, Value);
  if (Name == "--uncompared")
    return addLog(Settings, Value);
  if (Name == "--remote")
    return addHost(Settings, Value);
  if (Name == "--common-files")
    return addCommonFiles(Settings, Value);
  if (Name == "--trust-code")
    return trustCode(Settings, Value);
  if (Name == "--report")
    return setReportFile(Settings, Value);
  if (Name == "--timeout") {
    Settings.Timeout = parseSeconds(Value);
    if (!Settings.Timeout)
      return "--timeout needs a number of seconds, not " + quote(Value);
  } else if (Name == "--variant") {
    Settings.Variants.push_back(Value);
  } else if (Name == "--trace") {
    Settings.Trace = true;
    Settings.TraceFile = Value;
  } else if (!Value.empty()) {
    return Name + " takes no value";
  } else if (Name == "--isr") {
    Settings.Encrypts = true;
  } else if (Name == "--ignore-environment") {
    Settings.IgnoresEnvironment = true;
  } else if (Name == "--stay-dumpable") {
    Settings.MayStayDumpable = true;
  } else {
    (Name == "--help" ? Settings.Help : Settings.Version) = true;
  }
  return std::nullopt;
}

Result<Options> parseOptions(const std::vector<std::string> &Words,
                             Options Base) {
  const Names Known = {"--addresses",    "--allow-exec", "--batching",
                       "--help",         "--lockstep",   "--on-alarm",
                       "--report",       "--threads",    "--timeout",
                       "--trace",        "--uncompared", "--remote",
                       "--common-files", "--variant",    "--version",
                       "--isr",          "--trust-code", "--ignore-environment",
                       "--stay-dumpable"};
  auto Next = Words.begin();
  while (Next != Words.end() && Next->starts_with('-')) {
    const std::string &Word = *Next++;
    if (Word == "--")
      break;
    size_t Equals = Word.find('=');
    std::string Name = Word == "-h" ? "--help" : Word.substr(0, Equals);
    std::string Value = Equals == Word.npos ? "" : Word.substr(Equals + 1);
    if (!std::ranges::count(Known, Name))
      return Failure{"unknown option " + quote(Word) + suggest(Name, Known)};

    bool NeedsValue = Name != "--help" && Name != "--version" &&
                      Name != "--isr" && Name != "--ignore-environment" &&
                      Name != "--stay-dumpable" && Word != "--trace";
    if (NeedsValue && Equals == Word.npos && Next != Words.end() &&
        *Next != "--")
      Value = *Next++;
    if (NeedsValue && Value.empty())
      return Failure{Name + " needs a value"};
    if (Problem Found = apply(Base, Name, Value))
      return Failure{*Found};
  }
  Base.Rest.assign(Next, Words.end());
  return Base;
}

Result<std::vector<std::string>> splitWords(std::string_view Text) {
  std::vector<std::string> Words;
  bool InWord = false;
  char Quote = 0;
  for (size_t I = 0; I != Text.size(); ++I) {
    char Next = Text[I];
    if (!Quote && std::isspace(static_cast<unsigned char>(Next))) {
      InWord = false;
      continue;
    }
    if (!std::exchange(InWord, true))
      Words.emplace_back();
    if (Next == '\\' && Quote != '\'' && I + 1 != Text.size())
      Words.back() += Text[++I];
    else if (Quote ? Next == Quote : Next == '\'' || Next == '"')
      Quote = Quote ? 0 : Next;
    else
      Words.back() += Next;
  }
  if (Quote)
    return Failure{"a quote is not closed"};
  return Words;
}

static Result<Options> parseText(std::string_view Text, Options Base) {
  auto Words = splitWords(Text);
  if (!Words)
    return Failure{Words.message()};
  auto Parsed = parseOptions(*Words, std::move(Base));
  if (Parsed && !Parsed->Rest.empty())
    return Failure{quote(Parsed->Rest[0]) + " is not an option"};
  if (Parsed && (Parsed->Help || Parsed->Version || !Parsed->Variants.empty()))
    return Failure{
        "--help, --version and --variant belong on mvx-run's command line"};
  return Parsed;
}

Options gatherOptions(std::string_view Fixed, Options Base) {
  auto Linked = parseText(Fixed, std::move(Base));
  if (!Linked)
    fail("--run-options: " + Linked.message());
  const char *Text = std::getenv("MVX_OPTIONS");
  auto All =
      parseText(Text && !Linked->IgnoresEnvironment ? Text : "", *Linked);
  if (!All)
    fail("MVX_OPTIONS: " + All.message());
  return *All;
}

static Result<Options> rehearse(std::string_view Text) {
  Options Base;
  Base.IsRehearsal = true;
  return parseText(Text, Base);
}

bool ignoresEnvironment(std::string_view Fixed) {
  auto Parsed = rehearse(Fixed);
  return Parsed && Parsed->IgnoresEnvironment;
}

Problem checkFixedOptions(std::string_view Text) {
  auto Parsed = rehearse(Text);
  return Parsed ? std::nullopt : Problem(Parsed.message());
}

} // namespace mvx::monitor
