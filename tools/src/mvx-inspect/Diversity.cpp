//===- Diversity.cpp - How far a linked file's variants differ ------------===//

#include "tools/src/mvx-inspect/Diversity.h"

#include "runtime/container/DebugFile.h"
#include "tools/src/mvx-inspect/Pointers.h"
#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/DebugInfo/DWARF/DWARFTypePrinter.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/FormatVariadic.h"
#include <map>
#include <set>

using namespace llvm;
using namespace llvm::dwarf;

namespace mvx::inspect {

/// A size, and then the offset in bits of each member and base.
using Shape = std::vector<uint64_t>;
/// By name. Two files may give one name to different structs.
using Shapes = std::map<std::string, std::set<Shape>>;

/// Entry is a struct, or a typedef that gives one its only name.
static void addStruct(DWARFDie Entry, Shapes &Found) {
  DWARFDie Type = Entry;
  if (Entry.getTag() == DW_TAG_typedef)
    Type = Entry.getAttributeValueAsReferencedDie(DW_AT_type);
  if (!Type ||
      !is_contained({DW_TAG_structure_type, DW_TAG_class_type},
                    Type.getTag()) ||
      !Type.find(DW_AT_byte_size) || !Entry.getShortName() ||
      (Type != Entry && Type.getShortName()))
    return;
  Shape Own = {toUnsigned(Type.find(DW_AT_byte_size), 0)};
  for (DWARFDie Member : Type.children())
    if (auto Bits = toUnsigned(Member.find(DW_AT_data_bit_offset)))
      Own.push_back(*Bits);
    else if (auto Bytes = toUnsigned(Member.find(DW_AT_data_member_location)))
      Own.push_back(*Bytes * CHAR_BIT);
  std::string Name;
  raw_string_ostream OS(Name);
  DWARFTypePrinter<DWARFDie>(OS).appendQualifiedName(Entry);
  Found[Name].insert(std::move(Own));
}

static Expected<json::Object> compareStructs(ArrayRef<std::string> Images) {
  std::vector<Shapes> All(Images.size());
  for (auto [Found, Image] : zip_equal(All, Images)) {
    auto File = object::ObjectFile::createELFObjectFile({Image, ""});
    if (!File)
      return File.takeError();
    std::unique_ptr<DWARFContext> Debug = DWARFContext::create(**File);
    for (const std::unique_ptr<DWARFUnit> &Unit : Debug->normal_units())
      for (const DWARFDebugInfoEntry &Entry : Unit->dies())
        addStruct({Unit.get(), &Entry}, Found);
  }
  uint64_t Compared = 0;
  json::Array Names;
  for (const auto &[Name, First] : All[0]) {
    if (!all_of(All, [&](const Shapes &Other) { return Other.contains(Name); }))
      continue;
    ++Compared;
    if (any_of(All,
               [&](const Shapes &Other) { return Other.at(Name) != First; }))
      Names.push_back(json::isUTF8(Name) ? Name : json::fixUTF8(Name));
  }
  return json::Object{{"compared", Compared}, {"different", std::move(Names)}};
}

static Expected<json::Object> compareVariants(const Member &M,
                                              const std::string &Path) {
  container::DebugFile Debug(M.Bytes, Path);
  std::vector<std::string> Images;
  for (auto [Index, Image] : enumerate(M.Records[0].Images)) {
    auto Whole = Debug.complete(Index, Image);
    if (!Whole)
      return createStringError(Whole.message());
    Images.push_back(std::move(*Whole));
  }
  Expected<json::Object> Found = comparePointers(Images);
  if (!Found)
    return Found;
  Expected<json::Object> Structs = compareStructs(Images);
  if (!Structs)
    return Structs;
  (*Found)["structs"] = std::move(*Structs);
  return Found;
}

Error describeDiversity(const InputFile &File, json::Object &Report) {
  const Member &M = File.Members[0];
  if (File.isArchive() || M.Records[0].Manifest.Kind == abi::FileKind::Object ||
      M.Records[0].Images.size() < 2)
    return createFileError(
        File.Path, createStringError("'--diversity' needs a program or a "
                                     "shared library with several variants"));
  Expected<json::Object> Found = compareVariants(M, File.Path);
  if (!Found)
    return createFileError(File.Path, Found.takeError());
  Report["diversity"] = std::move(*Found);
  return Error::success();
}

static std::string share(int64_t Part, int64_t Whole) {
  return formatv("{0} of {1} ({2:P1})", Part, Whole,
                 Whole ? double(Part) / double(Whole) : 0);
}

void printDiversity(const json::Object &Report, raw_ostream &OS) {
  const json::Object *Found = Report.getObject("diversity");
  if (!Found)
    return;
  auto Print = [&](StringRef Key, const Twine &Title) {
    const json::Object &Counts = *Found->getObject(Key);
    OS << "  " << Title
       << ":\n    pointers that some change takes to an instruction in every "
          "variant: "
       << share(*Counts.getInteger("exposed"), *Found->getInteger("pointers"))
       << "\n    changes that reach one in variant 0, and in all others too: "
       << share(*Counts.getInteger("kept"), *Counts.getInteger("compared"))
       << '\n';
  };
  Print("low_byte", "a code pointer with another low byte");
  Print("offset", "a code pointer with an offset of up to " + Twine(MaxOffset));
  const json::Object &Structs = *Found->getObject("structs");
  int64_t Compared = *Structs.getInteger("compared");
  OS << "  structs whose layout differs: "
     << (Compared
             ? share(int64_t(Structs.getArray("different")->size()), Compared)
             : "unknown, without debug information")
     << '\n';
}

} // namespace mvx::inspect
