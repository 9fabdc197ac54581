//===- Profile.cpp - What a training build recorded -----------------------===//

#include "llvm-passes/Checks/Profile.h"

#include "runtime/support/ProfileFormat.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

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

static constexpr StringLiteral Heading = MVX_PROFILE_MAGIC " 1";
static_assert(MVX_PROFILE_VERSION == 1);

static StringRef trimLine(StringRef Line) {
  Line.consume_front("\xEF\xBB\xBF");
  return Line.trim();
}

/// A record stops after its `end` line, or else where the next one starts,
/// which may be within a line.
static size_t findEndOfRecord(StringRef Text) {
  for (size_t At = 0; At < Text.size();) {
    StringRef Line = Text.substr(At).split('\n').first;
    size_t Next = At + Line.rfind(Heading);
    if (Line.rtrim().ends_with(Heading) && Next != 0)
      return Next;
    At += Line.size() + 1;
    if (trimLine(Line).starts_with("end "))
      return std::min(At, Text.size());
  }
  return Text.size();
}

namespace {
enum class LineKind { None, Heading, Function, Checks, Counts };
} // namespace

/// Whether \p Line is the start of one that may follow \p Last.
static bool mayBeCut(StringRef Line, LineKind Last, StringRef End) {
  auto Starts = [&](StringRef Word, StringRef Letters) {
    return Word.starts_with(Line) ||
           (Line.starts_with(Word) &&
            (Letters.empty() ||
             Line.find_first_not_of(Letters, Word.size()) == StringRef::npos));
  };
  if (Last == LineKind::None)
    return Heading.starts_with(Line);
  if (Last == LineKind::Checks)
    return Starts("counts ", "0123456789 ");
  return Starts("function ", "") ||
         (Last == LineKind::Function && Starts("checks ", "")) ||
         End.starts_with(Line);
}

/// The kind of a whole line other than `end`, or None if it cannot follow
/// \p Last.
static LineKind kindAfter(LineKind Last, StringRef Line) {
  static const Regex Function("^function [a-z]+ [0-9a-f]{16} ."),
      // A name that ends in a checksum has swallowed the record's last line.
      Swallowed("[0-9a-f]{16} .*( |en|nd)[0-9a-f]{12,16}$"),
      Checks("^checks( [a-z-]+(:[0-9]+){3})+$"), Counts("^counts( [0-9]+)+$");
  if (Last == LineKind::None)
    return Line == Heading ? LineKind::Heading : LineKind::None;
  if (Last == LineKind::Checks)
    return Counts.match(Line) ? LineKind::Counts : LineKind::None;
  if (Last == LineKind::Function && Checks.match(Line))
    return LineKind::Checks;
  return Function.match(Line) && !Swallowed.match(Line) ? LineKind::Function
                                                        : LineKind::None;
}

/// If \p Record is torn, what can be used of it: all, if it is cut late in its
/// checksum, and otherwise nothing. Further writers may have been stopped
/// within their headings.
static std::optional<std::string> mend(StringRef Record) {
  StringRef Text = Record;
  LineKind Last = LineKind::None;
  uint64_t Hash = MVX_PROFILE_HASH_SEED;
  for (; Text.contains('\n'); Text = Text.split('\n').second) {
    StringRef Line = trimLine(Text.split('\n').first);
    if (Line.empty())
      continue;
    Last = kindAfter(Last, Line);
    if (Last == LineKind::None)
      return std::nullopt;
    Hash = hashText(Hash, Line);
  }
  std::string End = "end " + utohexstr(Hash, /*LowerCase=*/true);
  StringRef WholeLines = Record.drop_back(Text.size());
  Text = trimLine(Text);
  while (!mayBeCut(Text, Last, End)) {
    size_t At = Text.rfind(Heading[0]);
    if (At == StringRef::npos || !Heading.starts_with(Text.substr(At)))
      return std::nullopt;
    Text = Text.take_front(At);
  }
  bool Verified = Text.starts_with(StringRef(End).take_front(12));
  return Verified ? (WholeLines + End + "\n").str() : "";
}

namespace {

/// Reads the records of a text that has no torn one.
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
      Line = trimLine(Line);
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
  // A torn record leaves its line ends, so that errors name the right line.
  std::string Whole;
  unsigned Torn = 0;
  for (StringRef Rest = Text; !Rest.empty();) {
    size_t End = findEndOfRecord(Rest);
    StringRef Record = Rest.take_front(End);
    Rest = Rest.drop_front(End);
    std::optional<std::string> Mended;
    if (!trimLine(Record).empty())
      Mended = mend(Record);
    Whole += Mended ? StringRef(*Mended) : Record;
    if (Mended == "") {
      ++Torn;
      Whole.append(Record.count('\n'), '\n');
    }
  }
  // With nothing else in the file, the parser says what is wrong with it.
  Expected<Profile> Result =
      Parser(trimLine(Whole).empty() ? Text : Whole, Path).parse();
  if (Result)
    Result->Torn = Torn;
  return Result;
}

Expected<Profile> Profile::read(StringRef Path) {
  auto Buffer = MemoryBuffer::getFile(Path);
  if (!Buffer)
    return createStringError("cannot read profile '" + Path +
                             "': " + Buffer.getError().message());
  return parse((*Buffer)->getBuffer(), Path);
}

} // namespace mvx::checks
