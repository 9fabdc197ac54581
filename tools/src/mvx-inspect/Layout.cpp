//===- Layout.cpp - Audits the layouts of a file's variants ---------------===//
//
// All counts come from the variants' own headers and symbol tables. Only the
// territories, which exist at run time alone, come from the manifest.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-inspect/Layout.h"

#include "tools/src/files/Placement.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace mvx::abi;

namespace mvx::inspect {

static constexpr size_t MaxNamesPrinted = 8;

/// Addresses are strings, because many readers of JSON lose their low bits.
static json::Object describeRange(AddressRange Range, StringRef Name) {
  return json::Object{{"start", formatv("{0:x}", Range.Start)},
                      {"end", formatv("{0:x}", Range.End)},
                      {"name", Name.str()}};
}

static StringRef segmentName(const PlacedSegment &Segment) {
  return Segment.Flags & ELF::PF_X   ? "code"
         : Segment.Flags & ELF::PF_W ? "data"
                                     : "constants";
}

static std::string uses(const Territory &Own, AddressRange Range) {
  std::vector<StringRef> Names;
  if (Range == Own.Gate)
    Names.push_back("the monitor's agent");
  if (Range == Own.Low)
    Names.push_back("fixed image");
  if (Range == Own.Wide)
    Names.push_back("heap");
  if (Range == Own.Top)
    append_values(Names, "stacks", "mappings");
  return join(Names, ", ");
}

static json::Object describeRegions(const Manifest &Build, unsigned Variant,
                                    const Placement &Linked) {
  json::Array Segments, Ranges, Common;
  for (const PlacedSegment &Segment : Linked.Segments)
    Segments.push_back(describeRange(Segment.Range, segmentName(Segment)));
  if (hasLayout(Build) && Build.Kind == FileKind::Program) {
    Territory Own = territoryOf(Build, Variant);
    for (AddressRange Range : Own.ranges())
      Ranges.push_back(describeRange(Range, uses(Own, Range)));
    for (const CommonRegion &Region : commonRegionsOf(Build, Variant))
      Common.push_back(describeRange(Region.Range, Region.Purpose));
  }
  return json::Object{{"fixed", Linked.IsFixed},
                      {"segments", std::move(Segments)},
                      {"territory", std::move(Ranges)},
                      {"common", std::move(Common)}};
}

/// The addresses that a variant's own code and data may have when it runs.
static std::vector<AddressRange> reach(const Manifest &Build, unsigned Variant,
                                       const Placement &Linked) {
  std::vector<AddressRange> Ranges;
  if (hasLayout(Build))
    Ranges = territoryOf(Build, Variant).ranges();
  for (const PlacedSegment &Segment : Linked.Segments)
    if (Linked.IsFixed)
      Ranges.push_back(Segment.Range);
  return Ranges;
}

static json::Array findOverlaps(const Manifest &Build,
                                ArrayRef<Placement> Images) {
  json::Array Overlaps;
  for (unsigned A = 0; A < Images.size(); ++A)
    for (unsigned B = A + 1; B < Images.size(); ++B)
      for (AddressRange X : reach(Build, A, Images[A]))
        for (AddressRange Y : reach(Build, B, Images[B]))
          if (X.overlaps(Y))
            Overlaps.push_back(json::Object{
                {"variants", {A, B}},
                {"start", formatv("{0:x}", std::max(X.Start, Y.Start))},
                {"end", formatv("{0:x}", std::min(X.End, Y.End))}});
  return Overlaps;
}

/// For each symbol, where it is in each variant, or null.
using Places = StringMap<std::vector<const PlacedSymbol *>>;

/// A symbol keeps its low byte if any two variants give it the same one.
static json::Object auditLowBytes(const Places &All) {
  size_t Compared = 0;
  std::vector<std::string> Kept;
  for (const auto &Entry : All) {
    std::vector<uint8_t> Bytes;
    StringRef Name;
    for (const PlacedSymbol *Symbol : Entry.second)
      if (Symbol) {
        Bytes.push_back(Symbol->Address % LowByteValues);
        Name = Symbol->Name;
      }
    Compared += Bytes.size() > 1;
    sort(Bytes);
    if (std::ranges::adjacent_find(Bytes) != Bytes.end())
      Kept.push_back(json::isUTF8(Name) ? Name.str() : json::fixUTF8(Name));
  }
  sort(Kept);
  return json::Object{
      {"compared", Compared}, {"kept", Kept.size()}, {"symbols", Kept}};
}

/// Neighbours in variant 0 keep their distance if any other variant has it too.
static json::Object auditDistances(const Places &All, const Placement &First) {
  size_t Compared = 0, Kept = 0;
  for (size_t I = 1; I < First.Symbols.size(); ++I) {
    const PlacedSymbol &A = First.Symbols[I - 1], &B = First.Symbols[I];
    if (A.Section != B.Section || A.Address == B.Address)
      continue;
    bool IsCompared = false, IsKept = false;
    for (auto [X, Y] : drop_begin(zip(All.at(A.Identity), All.at(B.Identity))))
      if (X && Y) {
        IsCompared = true;
        IsKept |= Y->Address - X->Address == B.Address - A.Address;
      }
    Compared += IsCompared;
    Kept += IsKept;
  }
  return json::Object{{"compared", Compared}, {"kept", Kept}};
}

Error describeLayout(const container::Record &Contents, json::Object &Report) {
  const Manifest &Build = Contents.Manifest;
  if (hasLayout(Build))
    Report["seed"] = utostr(Build.Seed.value_or(0));
  if (Build.Kind == FileKind::Object || Build.Variants.size() < 2)
    return Error::success();
  std::vector<Placement> Images;
  for (StringRef Bytes : Contents.Images) {
    Expected<Placement> Linked = Placement::read(Bytes);
    if (!Linked && hasLayout(Build))
      return Linked.takeError();
    if (!Linked) { // The audit is an extra for other modes.
      consumeError(Linked.takeError());
      return Error::success();
    }
    Images.push_back(std::move(*Linked));
  }

  Places All;
  json::Array Regions;
  for (auto [Variant, Linked] : enumerate(Images)) {
    Regions.push_back(describeRegions(Build, Variant, Linked));
    for (const PlacedSymbol &Symbol : Linked.Symbols)
      All.try_emplace(Symbol.Identity, Images.size()).first->second[Variant] =
          &Symbol;
  }
  Report["layout"] = json::Object{{"regions", std::move(Regions)},
                                  {"overlaps", findOverlaps(Build, Images)},
                                  {"stripped", Images[0].IsStripped},
                                  {"low_byte", auditLowBytes(All)},
                                  {"distance", auditDistances(All, Images[0])}};
  return Error::success();
}

static std::string rangeText(const json::Value &Range) {
  const json::Object &Fields = *Range.getAsObject();
  return formatv("{0,14}-{1,-14}", *Fields.getString("start"),
                 *Fields.getString("end"));
}

static void printRegions(const json::Object &Regions, unsigned Indent,
                         raw_ostream &OS) {
  auto Print = [&](StringRef Key, StringRef Before, StringRef After) {
    for (const json::Value &Range : *Regions.getArray(Key))
      OS.indent(Indent) << rangeText(Range) << "  " << Before
                        << *Range.getAsObject()->getString("name") << After
                        << '\n';
  };
  Print("segments", "",
        *Regions.getBoolean("fixed") ? "" : ", from a random base");
  Print("territory", "territory: ", "");
  Print("common", "common: ", "");
}

static void printShare(const json::Object &Counts, StringRef What,
                       raw_ostream &OS) {
  int64_t Kept = *Counts.getInteger("kept");
  int64_t Compared = *Counts.getInteger("compared");
  OS << What << ": " << Kept << " of " << Compared;
  if (Compared)
    OS << formatv(" ({0:P1})", double(Kept) / double(Compared));
  OS << '\n';
}

static void printNames(const json::Array &Names, raw_ostream &OS) {
  ListSeparator Comma;
  for (size_t I = 0; I < std::min(Names.size(), MaxNamesPrinted); ++I)
    (OS << Comma).write_escaped(*Names[I].getAsString());
  OS << (Names.size() > MaxNamesPrinted ? ", ...\n" : "\n");
}

void printLayout(const json::Object &Report, unsigned Indent, raw_ostream &OS) {
  std::optional<StringRef> Seed = Report.getString("seed");
  if (!Seed)
    return;
  OS.indent(Indent) << "layout: seed " << *Seed << '\n';
  const json::Object *Audit = Report.getObject("layout");
  if (!Audit)
    return;
  Indent += 2;
  for (auto [Variant, Regions] : enumerate(*Audit->getArray("regions"))) {
    OS.indent(Indent) << "regions of variant " << Variant << ":\n";
    printRegions(*Regions.getAsObject(), Indent + 2, OS);
  }

  const json::Array &Overlaps = *Audit->getArray("overlaps");
  OS.indent(Indent) << "overlaps:" << (Overlaps.empty() ? " none\n" : "\n");
  for (const json::Value &Overlap : Overlaps) {
    const json::Array &Pair = *Overlap.getAsObject()->getArray("variants");
    OS.indent(Indent + 2) << rangeText(Overlap) << "  variants " << Pair[0]
                          << " and " << Pair[1] << '\n';
  }
  const json::Object &LowByte = *Audit->getObject("low_byte");
  printShare(LowByte, "symbols that keep their low byte", OS.indent(Indent));
  if (const json::Array &Names = *LowByte.getArray("symbols"); !Names.empty())
    printNames(Names, OS.indent(Indent + 2));
  printShare(*Audit->getObject("distance"),
             "neighbours that keep their distance", OS.indent(Indent));
  if (*Audit->getBoolean("stripped"))
    OS.indent(Indent) << "stripped: only exported symbols were compared\n";
}

} // namespace mvx::inspect
