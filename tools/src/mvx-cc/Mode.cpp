//===- Mode.cpp - The flags that choose the variants ----------------------===//

#include "tools/src/mvx-cc/Mode.h"

#include "runtime/abi/container.h"
#include "runtime/monitor/session/FixedOptions.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace mvx::cc {

static constexpr StringRef Sanitizers[] = {"asan", "msan", "ubsan"};
static constexpr StringRef Diversities[] = {"stack", "layout", "heap", "arch"};
static constexpr StringRef Libraries[] = {"diet", "system"};
static constexpr StringRef Granularities[] = {"check", "function", "sanitizer"};
static constexpr StringRef FlagNames[] = {"--distribute",  "--diversify",
                                          "--granularity", "--profile-generate",
                                          "--profile-use", "--run-options"};

/// The choice that \p Word is a slip of the keyboard for, or nothing.
static StringRef nearest(StringRef Word, ArrayRef<StringRef> Choices) {
  StringRef Best;
  unsigned BestDistance = 3;
  for (StringRef Choice : Choices) {
    unsigned Distance = Choice.edit_distance_insensitive(Word);
    if (Distance < BestDistance) {
      Best = Choice;
      BestDistance = Distance;
    }
  }
  return Best;
}

static Error unknownValue(StringRef Flag, StringRef Value,
                          ArrayRef<StringRef> Choices) {
  // Clang's own names for the sanitizers are the likeliest mistake.
  StringRef Meant = nearest(StringSwitch<StringRef>(Value)
                                .Case("address", "asan")
                                .Case("memory", "msan")
                                .Case("undefined", "ubsan")
                                .Default(Value),
                            Choices);
  std::string Hint = "the choices are " + join(Choices, ", ");
  if (!Meant.empty())
    Hint = ("did you mean '" + Meant + "'?").str();
  else if (is_contained(Sanitizers, Value))
    Hint = ("did you mean '--distribute=" + Value + "'?").str();
  else if (is_contained(Diversities, Value))
    Hint = ("did you mean '--diversify=" + Value + "'?").str();
  return createStringError("unknown value '" + Value + "' in '" + Flag +
                           "='; " + Hint);
}

/// Lists are kept in the order of \p Choices, so that equal modes are equal.
static Error parseList(StringRef Flag, StringRef Text,
                       ArrayRef<StringRef> Choices,
                       std::vector<std::string> &List) {
  auto Values = to_vector(split(Text, ','));
  if (Values.empty())
    return unknownValue(Flag, Text, Choices);
  for (StringRef Value : Values)
    if (!is_contained(Choices, Value))
      return unknownValue(Flag, Value, Choices);
  List.clear();
  for (StringRef Choice : Choices)
    if (is_contained(Values, Choice))
      List.push_back(Choice.str());
  return Error::success();
}

Error parseCount(StringRef Value, Mode &Flags) {
  unsigned Count = 0;
  if (Value.getAsInteger(10, Count) || Count < 1 || Count > abi::MaxVariants)
    return createStringError("'-n' takes a number of variants from 1 to " +
                             Twine(abi::MaxVariants) + ", not '" + Value + "'");
  Flags.Count = Count;
  return Error::success();
}

static Error parseNamedFlag(StringRef Name, StringRef Word, Mode &Flags) {
  StringRef Value = Word.split('=').second;
  if (Name == "--profile-generate") {
    Flags.ProfileGenerate = true;
    return Word == Name ? Error::success()
                        : createStringError("'" + Name + "' takes no value");
  }
  if (Value.empty())
    return createStringError("'" + Name + "' needs a value, as in '" + Name +
                             "=VALUE'");
  if (Name == "--distribute")
    return parseList(Name, Value, Sanitizers, Flags.Distribute);
  if (Name == "--diversify")
    return parseList(Name, Value, Diversities, Flags.Diversify);
  if (Name == "--profile-use") {
    Flags.ProfileUse = Value;
    return Error::success();
  }
  if (Name == "--run-options") {
    if (std::optional<std::string> Problem = monitor::checkFixedOptions(Value))
      return createStringError("'--run-options': " + *Problem);
    Flags.RunOptions += (Flags.RunOptions.empty() ? "" : " ") + Value.str();
    return Error::success();
  }
  Flags.Granularity = Value;
  return is_contained(Granularities, Value)
             ? Error::success()
             : unknownValue(Name, Value, Granularities);
}

Expected<bool> parseModeFlag(StringRef Word, Mode &Flags) {
  StringRef Name = Word.split('=').first;
  if (Word.size() > 2 && Word.starts_with("-n") &&
      (isDigit(Word[2]) || Word[2] == '=' || Word[2] == '-')) {
    if (Error E = parseCount(Word.drop_front(2), Flags))
      return E;
    return true;
  }
  if (is_contained(FlagNames, Name)) {
    if (Error E = parseNamedFlag(Name, Word, Flags))
      return E;
    return true;
  }
  if (Name == "--isr") {
    if (Word != Name)
      return createStringError("'--isr' takes no value");
    return Flags.IsRandomized = true;
  }
  if (Name == "--libc") {
    Flags.Libc = Word.split('=').second;
    if (!is_contained(Libraries, Flags.Libc))
      return unknownValue(Name, Flags.Libc, Libraries);
    return true;
  }
  if (Word == "-mreverse-stack")
    return createStringError("'-mreverse-stack' is mvx-clang's flag; did you "
                             "mean '--diversify=stack'?");
  if (Name == "--seed") {
    StringRef Value = Word.split('=').second;
    if (Value.getAsInteger(Value.starts_with("0x") ? 0 : 10,
                           Flags.Seed.emplace()))
      return createStringError(
          "'--seed' takes a number of up to 64 bits, not '" + Value + "'");
    return true;
  }

  // Clang has -fprofile-use and the like, which are one slip away from ours.
  StringRef Meant = nearest(Name, FlagNames);
  if (!Meant.empty() && Word.starts_with("-") && !Word.starts_with("-f") &&
      (Word.starts_with("--") || Meant.drop_front() == Name))
    return createStringError("unknown flag '" + Word + "'; did you mean '" +
                             Meant + Word.drop_front(Name.size()) + "'?");
  return false;
}

static bool usesDietLibc(const abi::Manifest &Build) {
  return Build.Variants.front().Libc == "diet";
}

bool crossesStacks(const abi::Manifest &Build) {
  return is_contained(Build.Diversify, "stack") && !usesDietLibc(Build);
}

std::string spellMode(const abi::Manifest &Build) {
  std::vector<std::string> Words;
  if (!Build.Distribute.empty())
    Words.push_back("--distribute=" + join(Build.Distribute, ","));
  if (!Build.Diversify.empty())
    Words.push_back("--diversify=" + join(Build.Diversify, ","));
  if (usesDietLibc(Build) != is_contained(Build.Diversify, "stack"))
    Words.push_back("--libc=" + Build.Variants.front().Libc);
  Words.push_back(Build.Training ? "--profile-generate"
                                 : "-n " + utostr(Build.Variants.size()));
  if (Build.Architecture == "i386")
    Words.push_back("-m32");

  std::string Text = "'" + join(Words, " ") + "'";
  if (Build.Distribute.size() < 2)
    return Text;
  // A profile decides how many variants each sanitizer gets.
  Words.clear();
  for (const abi::VariantInfo &Variant : Build.Variants)
    if (Variant.Share == 0)
      Words.push_back(utostr(Variant.Shares) + " " + Variant.Sanitizer);
  return Text + " (" + join(Words, ", ") + ")";
}

bool areCompatible(const abi::Manifest &A, const abi::Manifest &B) {
  return A.Architecture == B.Architecture && A.Distribute == B.Distribute &&
         A.Diversify == B.Diversify && A.Training == B.Training &&
         A.Variants == B.Variants;
}

bool satisfies(const abi::Manifest &Build, const Mode &Flags) {
  if (Flags.namesKind() && (Build.Distribute != Flags.Distribute ||
                            Build.Diversify != Flags.Diversify))
    return false;
  if (!Flags.Libc.empty() && Flags.Libc != Build.Variants.front().Libc)
    return false;
  if (Build.Training)
    return Flags.ProfileUse.empty();
  return !Flags.ProfileGenerate &&
         (!Flags.Count || *Flags.Count == Build.Variants.size());
}

} // namespace mvx::cc
