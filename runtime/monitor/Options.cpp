//===- Options.cpp - The monitor's options --------------------------------===//

#include "runtime/monitor/Options.h"
#include "runtime/syscalls/Print.h"

#include <cctype>
#include <cstdlib>

namespace mvx::monitor {

using container::Failure;
using container::Result;
using syscalls::quote;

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

Result<Options> parseOptions(const std::vector<std::string> &Words,
                             Options Base) {
  auto Next = Words.begin();
  while (Next != Words.end() && Next->starts_with('-')) {
    const std::string &Word = *Next++;
    if (Word == "--")
      break;
    size_t Equals = Word.find('=');
    std::string Name = Word.substr(0, Equals);
    std::string Value = Equals == Word.npos ? "" : Word.substr(Equals + 1);
    bool NeedsValue = Name == "--variant" || Name == "--timeout";
    if (NeedsValue && Equals == Word.npos && Next != Words.end() &&
        *Next != "--")
      Value = *Next++;
    if (Value.empty() && (NeedsValue || Word == "--trace="))
      return Failure{Name + " needs a value"};

    if (Word == "--help" || Word == "-h") {
      Base.Help = true;
    } else if (Word == "--version") {
      Base.Version = true;
    } else if (Name == "--trace") {
      Base.Trace = true;
      Base.TraceFile = Value;
    } else if (Name == "--variant") {
      Base.Variants.push_back(Value);
    } else if (Name == "--timeout") {
      Base.Timeout = parseSeconds(Value);
      if (!Base.Timeout)
        return Failure{"--timeout needs a number of seconds, not " +
                       quote(Value)};
    } else {
      return Failure{"unknown option " + quote(Word)};
    }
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

Options optionsFromEnvironment() {
  const char *Text = std::getenv("MVX_OPTIONS");
  auto Words = splitWords(Text ? Text : "");
  if (!Words)
    fail("MVX_OPTIONS: " + Words.message());
  auto Parsed = parseOptions(*Words, {});
  if (!Parsed)
    fail("MVX_OPTIONS: " + Parsed.message());
  if (!Parsed->Rest.empty())
    fail("MVX_OPTIONS: " + quote(Parsed->Rest[0]) + " is not an option");
  if (Parsed->Help || Parsed->Version || !Parsed->Variants.empty())
    fail("MVX_OPTIONS: --help, --version and --variant belong on mvx-run's "
         "command line");
  return *Parsed;
}

} // namespace mvx::monitor
