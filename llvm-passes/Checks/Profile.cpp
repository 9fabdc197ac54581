//===- Profile.cpp - What a training build recorded -----------------------===//

#include "llvm-passes/Checks/Profile.h"

#include "runtime/support/ProfileFormat.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace mvx::checks {

static uint64_t hashText(uint64_t Hash, StringRef Text) {
  for (char C : Text)
    Hash = mvxProfileHash(Hash, C);
  return Hash;
}

uint64_t hashShape(ArrayRef<CheckShape> Checks) {
  return hashText(MVX_PROFILE_HASH_SEED, checksLine(Checks));
}

std::string functionLine(const FunctionKey &Key) {
  return ("function " + nameOf(Key.Tool) + " " +
          utohexstr(Key.Shape, /*LowerCase=*/true, 16) + " " + Key.Name)
      .str();
}

std::string checksLine(ArrayRef<CheckShape> Checks) {
  std::string Line = "checks";
  raw_string_ostream OS(Line);
  for (const CheckShape &C : Checks)
    OS << ' ' << infoOf(C.What).Name << ':' << C.Loop << ':' << C.Run << ':'
       << C.Cost;
  return Line;
}

WeightedFunction FunctionProfile::weigh() const {
  WeightedFunction Result;
  for (const CheckShape &C : Checks)
    Result.push_back(
        {C.What, C.Loop, C.Run, static_cast<double>(Counts[C.Run]) * C.Cost});
  return Result;
}

bool Profile::covers(Sanitizer S) const {
  return any_of(Functions, [&](const auto &F) { return F.first.Tool == S; });
}

double Profile::costOf(Sanitizer S) const {
  double Cost = 0;
  for (const auto &[Key, F] : Functions)
    if (Key.Tool == S)
      Cost += weightOf(F.weigh());
  return Cost;
}

namespace {

class Parser {
public:
  Parser(StringRef Text, StringRef Path) : Text(Text), Path(Path) {}

  Expected<Profile> parse() {
    advance();
    do {
      if (Error E = parseRecord())
        return std::move(E);
    } while (!Line.empty());
    return std::move(Result);
  }

private:
  /// Moves to the next line that is not blank. At the end, Line is empty.
  void advance() {
    HashBeforeLine = Hash;
    Line = "";
    while (Line.empty() && !Text.empty()) {
      std::tie(Line, Text) = Text.split('\n');
      Line.consume_front("\xEF\xBB\xBF");
      Line = Line.trim();
      ++LineNumber;
    }
    Hash = hashText(Hash, Line);
  }

  Error fail(const Twine &Problem) const {
    return createStringError(Path + ":" + Twine(std::max(LineNumber, 1UL)) +
                             ": " + Problem);
  }

  Error corrupt(const Twine &Problem) const {
    return fail("corrupt profile: " +
                (Text.empty() && !Line.starts_with("end ")
                     ? "the file ends in the middle of a record"
                     : Problem));
  }

  Error parseRecord() {
    unsigned Version = 0;
    if (!Line.consume_front(MVX_PROFILE_MAGIC " ") ||
        Line.getAsInteger(10, Version))
      return fail("corrupt profile, or not one that a program built with "
                  "--profile-generate wrote: expected '" MVX_PROFILE_MAGIC "'");
    if (Version != MVX_PROFILE_VERSION)
      return fail("the profile has version " + Twine(Version) +
                  ", but this mvx reads version " + Twine(MVX_PROFILE_VERSION));
    advance();
    while (Line.consume_front("function "))
      if (Error E = parseFunction())
        return E;
    uint64_t Recorded = 0;
    if (!Line.starts_with("end ") || Line.substr(4).getAsInteger(16, Recorded))
      return corrupt("expected 'function' or 'end'");
    if (Recorded != HashBeforeLine)
      return corrupt("the checksum of the record that ends here is wrong");
    Hash = MVX_PROFILE_HASH_SEED;
    advance();
    return Error::success();
  }

  Error parseFunction() {
    SmallVector<StringRef, 3> Fields;
    Line.split(Fields, ' ', 2);
    std::optional<Sanitizer> Tool = parseSanitizer(Fields[0]);
    uint64_t Shape = 0;
    if (Fields.size() != 3 || !Tool || Fields[1].getAsInteger(16, Shape))
      return corrupt("expected 'function SANITIZER SHAPE NAME'");
    FunctionProfile &F = Result.Functions[{*Tool, Fields[2].str(), Shape}];
    advance();
    if (!Line.consume_front("checks "))
      return Error::success();

    FunctionProfile Read;
    if (Error E = parseChecks(Read.Checks))
      return E;
    advance();
    if (Error E = parseCounts(Read))
      return E;
    if (F.Checks.empty()) {
      F = std::move(Read);
    } else {
      if (F.Checks != Read.Checks || F.Counts.size() != Read.Counts.size())
        return corrupt("two records describe one function differently");
      for (auto [Sum, Count] : zip(F.Counts, Read.Counts))
        Sum = SaturatingAdd(Sum, Count);
    }
    advance();
    return Error::success();
  }

  Error parseChecks(std::vector<CheckShape> &Checks) {
    for (StringRef Word : split(Line, ' ')) {
      SmallVector<StringRef, 4> Fields;
      Word.split(Fields, ':');
      CheckShape C{parseKind(Fields[0]), 0, 0, 0};
      if (Fields.size() != 4 || Fields[1].getAsInteger(10, C.Loop) ||
          Fields[2].getAsInteger(10, C.Run) ||
          Fields[3].getAsInteger(10, C.Cost))
        return corrupt("expected 'KIND:LOOP:RUN:COST'");
      Checks.push_back(C);
    }
    return Error::success();
  }

  Error parseCounts(FunctionProfile &F) {
    if (!Line.consume_front("counts "))
      return corrupt("expected 'counts'");
    for (StringRef Word : split(Line, ' '))
      if (Word.getAsInteger(10, F.Counts.emplace_back()))
        return corrupt("a count is not a number");
    for (const CheckShape &C : F.Checks)
      if (C.Run >= F.Counts.size())
        return corrupt("a check has no count");
    return Error::success();
  }

  StringRef Text;
  StringRef Path;
  StringRef Line;
  unsigned long LineNumber = 0;
  uint64_t Hash = MVX_PROFILE_HASH_SEED;
  uint64_t HashBeforeLine = MVX_PROFILE_HASH_SEED;
  Profile Result;
};

} // namespace

Expected<Profile> Profile::parse(StringRef Text, StringRef Path) {
  return Parser(Text, Path).parse();
}

Expected<Profile> Profile::read(StringRef Path) {
  auto Buffer = MemoryBuffer::getFile(Path);
  if (!Buffer)
    return createStringError("cannot read profile '" + Path +
                             "': " + Buffer.getError().message());
  return parse((*Buffer)->getBuffer(), Path);
}

} // namespace mvx::checks
