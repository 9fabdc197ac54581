//===- Checks.cpp - A variant's checks and predicted load -----------------===//
//
// A load is a fraction of what all of one sanitizer's checks are predicted to
// cost: by the profile if any function has counts, otherwise by estimates.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-inspect/Checks.h"

#include "tools/src/files/Ledgers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/Format.h"

using namespace llvm;
using mvx::checks::Ledger;
using mvx::checks::LedgerEntry;

namespace mvx::inspect {
namespace {

constexpr size_t HottestShown = 5;

/// The load of all variants of one sanitizer.
struct WholeLoad {
  double Measured = 0;
  double Estimated = 0;

  double fractionOf(const LedgerEntry &E) const {
    if (Measured > 0)
      return static_cast<double>(E.MeasuredLoad) / Measured;
    return Estimated > 0 ? static_cast<double>(E.EstimatedLoad) / Estimated : 0;
  }
};

/// A local function's name starts with its file.
std::string readableName(StringRef Name) {
  size_t Start = Name.rfind(':') + 1;
  std::string Text =
      Name.take_front(Start).str() + demangle(Name.substr(Start));
  std::ranges::replace_if(Text, [](char C) { return !isPrint(C); }, '?');
  return Text;
}

json::Object describe(const Ledger &Variant, const WholeLoad &Whole) {
  std::vector<const LedgerEntry *> Entries;
  uint64_t Kept = 0, Total = 0;
  double Load = 0;
  for (auto [Page, Entry] : Variant.linkedFunctions()) {
    Kept += Entry->Kept;
    Total += Entry->Checks;
    Load += Whole.fractionOf(*Entry);
    if (Whole.fractionOf(*Entry) > 0)
      Entries.push_back(Entry);
  }
  sort(Entries, [&](const LedgerEntry *A, const LedgerEntry *B) {
    return std::pair(-Whole.fractionOf(*A), StringRef(A->Name)) <
           std::pair(-Whole.fractionOf(*B), StringRef(B->Name));
  });
  json::Array Hottest;
  for (const LedgerEntry *E : ArrayRef(Entries).take_front(HottestShown))
    Hottest.push_back(json::Object{{"function", readableName(E->Name)},
                                   {"kept", E->Kept},
                                   {"total", E->Checks},
                                   {"load", Whole.fractionOf(*E)}});
  return json::Object{{"kept", Kept},
                      {"total", Total},
                      {"load", Load},
                      {"basis", Whole.Measured > 0 ? "profile" : "estimate"},
                      {"hottest", std::move(Hottest)}};
}

} // namespace

Error describeChecks(const container::Record &Contents, json::Array &Variants) {
  for (const std::string &Sanitizer : Contents.Manifest.Distribute) {
    std::vector<std::pair<size_t, Ledger>> Ledgers;
    WholeLoad Whole;
    for (auto [Index, Variant] : enumerate(Contents.Manifest.Variants)) {
      if (Variant.Sanitizer != Sanitizer)
        continue;
      Expected<Ledger> L = readLedger(Contents.Images[Index]);
      if (!L)
        return L.takeError();
      for (auto [Page, Entry] : L->linkedFunctions()) {
        Whole.Measured += static_cast<double>(Entry->MeasuredLoad);
        Whole.Estimated += static_cast<double>(Entry->EstimatedLoad);
      }
      Ledgers.emplace_back(Index, std::move(*L));
    }
    for (const auto &[Index, L] : Ledgers)
      (*Variants[Index].getAsObject())["checks"] = describe(L, Whole);
  }
  return Error::success();
}

static void printCounts(const json::Object &Counts, raw_ostream &OS) {
  OS << *Counts.get("kept") << " of " << *Counts.get("total") << " checks, "
     << format("%.1f%%", 100 * *Counts.getNumber("load"));
}

void printChecks(const json::Object &Variant, unsigned Indent,
                 raw_ostream &OS) {
  const json::Object *Checks = Variant.getObject("checks");
  if (!Checks)
    return;
  printCounts(*Checks, OS.indent(Indent));
  OS << " of the predicted load (by " << *Checks->getString("basis") << ")\n";
  for (const json::Value &Function : *Checks->getArray("hottest")) {
    OS.indent(Indent + 2) << *Function.getAsObject()->getString("function")
                          << ": ";
    printCounts(*Function.getAsObject(), OS);
    OS << '\n';
  }
}

} // namespace mvx::inspect
