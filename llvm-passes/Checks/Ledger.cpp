//===- Ledger.cpp - Which checks a variant holds --------------------------===//

#include "llvm-passes/Checks/Ledger.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <map>

using namespace llvm;

namespace mvx::checks {

constexpr StringLiteral Magic = "mvx-checks";
constexpr unsigned Version = 1;

std::string LedgerPage::print() const {
  std::string Text;
  raw_string_ostream OS(Text);
  OS << Magic << ' ' << Version << ' ' << nameOf(Tool) << ' ' << Variant << ' '
     << Variants << ' ' << utohexstr(DealHash, /*LowerCase=*/true, 16) << ' '
     << Source << '\n';
  for (const LedgerEntry &E : Entries)
    OS << (E.Merged ? "merged " : "unique ") << E.Checks << ' ' << E.Kept << ' '
       << E.MeasuredLoad << ' ' << E.EstimatedLoad << ' ' << E.Name << '\n';
  return Text;
}

/// The flag "R" keeps the page of an object whose code is all collected.
static std::string openingDirectives() {
  return (".pushsection " + LedgerSection + ",\"R\",@progbits\n.ascii \"")
      .str();
}

std::string LedgerPage::printAssembly() const {
  std::string Text = openingDirectives();
  raw_string_ostream OS(Text);
  for (unsigned char C : print()) {
    if (isPrint(C) && C != '"' && C != '\\')
      OS << C;
    else
      OS << '\\' << (C >> 6) << ((C >> 3) & 7) << (C & 7);
  }
  OS << "\"\n.popsection";
  return Text;
}

static std::optional<LedgerPage> parseHeading(StringRef Line) {
  SmallVector<StringRef, 5> Fields;
  Line.split(Fields, ' ', 4);
  std::optional<Sanitizer> Tool = parseSanitizer(Fields[0]);
  LedgerPage Page;
  if (Fields.size() != 5 || !Tool || Fields[1].getAsInteger(10, Page.Variant) ||
      Fields[2].getAsInteger(10, Page.Variants) ||
      Fields[3].getAsInteger(16, Page.DealHash))
    return std::nullopt;
  Page.Tool = *Tool;
  Page.Source = Fields[4];
  return Page;
}

static std::optional<LedgerEntry> parseEntry(StringRef Line) {
  SmallVector<StringRef, 6> Fields;
  Line.split(Fields, ' ', 5);
  LedgerEntry E;
  E.Merged = Fields[0] == "merged";
  if (Fields.size() != 6 || (!E.Merged && Fields[0] != "unique") ||
      Fields[1].getAsInteger(10, E.Checks) ||
      Fields[2].getAsInteger(10, E.Kept) ||
      Fields[3].getAsInteger(10, E.MeasuredLoad) ||
      Fields[4].getAsInteger(10, E.EstimatedLoad))
    return std::nullopt;
  E.Name = Fields[5];
  return E;
}

Expected<Ledger> Ledger::parse(StringRef Section) {
  auto Corrupt = [] {
    return createStringError("section " + LedgerSection + " is corrupt");
  };
  Ledger Result;
  for (StringRef Line : split(Section, '\n')) {
    if (Line.empty())
      continue;
    if (Line.consume_front(Magic)) {
      unsigned Found = 0;
      if (!Line.consume_front(" ") || Line.consumeInteger(10, Found))
        return Corrupt();
      if (Found != Version)
        return createStringError(
            "section " + LedgerSection + " has version " + Twine(Found) +
            ", but this mvx reads version " + Twine(Version));
      std::optional<LedgerPage> Page = parseHeading(Line.ltrim(' '));
      if (!Page)
        return Corrupt();
      Result.Pages.push_back(std::move(*Page));
      continue;
    }
    std::optional<LedgerEntry> Entry = parseEntry(Line);
    if (!Entry || Result.Pages.empty())
      return Corrupt();
    Result.Pages.back().Entries.push_back(std::move(*Entry));
  }
  return Result;
}

Expected<Ledger> Ledger::parseAssembly(StringRef Assembly) {
  std::string Opening = openingDirectives();
  std::string Section;
  for (StringRef Page : drop_begin(split(Assembly, Opening))) {
    for (Page = Page.split('"').first; !Page.empty();) {
      unsigned char Byte = Page.front();
      bool IsEscape = Byte == '\\' && !Page.substr(1, 3).getAsInteger(8, Byte);
      Section += static_cast<char>(Byte);
      Page = Page.substr(IsEscape ? 4 : 1);
    }
  }
  return parse(Section);
}

std::vector<Ledger::Function> Ledger::linkedFunctions() const {
  // A strong definition wins, and otherwise the first.
  StringSet<> Defined;
  for (const LedgerPage &Page : Pages)
    for (const LedgerEntry &E : Page.Entries)
      if (!E.Merged)
        Defined.insert(E.Name);
  std::vector<Function> Result;
  for (const LedgerPage &Page : Pages)
    for (const LedgerEntry &E : Page.Entries)
      if (!E.Merged || Defined.insert(E.Name).second)
        Result.push_back({&Page, &E});
  return Result;
}

Error auditLedgers(ArrayRef<Ledger> Variants) {
  struct Tally {
    const LedgerPage *Page = nullptr;
    uint64_t Checks = 0;
    uint64_t Kept = 0;
    size_t Copies = 0;
  };
  std::map<std::pair<StringRef, uint64_t>, Tally> Tallies;
  for (auto [Variant, L] : enumerate(Variants)) {
    for (const LedgerPage &Page : L.Pages)
      if (Page.Variant != Variant || Page.Variants != Variants.size())
        return createStringError(
            "'" + Page.Source + "' was compiled as variant " +
            Twine(Page.Variant) + " of " + Twine(Page.Variants) + " for " +
            nameOf(Page.Tool) + ", but is linked into variant " +
            Twine(Variant) + " of " + Twine(Variants.size()));
    for (auto [Page, Entry] : L.linkedFunctions()) {
      Tally &T = Tallies[{Entry->Name, Page->DealHash}];
      T.Page = Page;
      T.Checks += Entry->Checks;
      T.Kept += Entry->Kept;
      ++T.Copies;
    }
  }
  for (const auto &[Key, T] : Tallies)
    if (T.Copies % Variants.size() != 0 || T.Kept * Variants.size() != T.Checks)
      return createStringError(
          "checks of '" + Key.first + "' would be lost: the copy from '" +
          T.Page->Source + "' is not the one that every variant uses");
  return Error::success();
}

} // namespace mvx::checks
