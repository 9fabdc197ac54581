//===- Report.cpp - What a file holds, as JSON and as text ----------------===//

#include "tools/src/mvx-inspect/Report.h"

#include "runtime/container/ManifestText.h"
#include "tools/src/files/Carrier.h"
#include "tools/src/mvx-inspect/Checks.h"
#include "tools/src/mvx-inspect/Diversity.h"
#include "tools/src/mvx-inspect/Layout.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace mvx::inspect {

/// Names come from the file and may hold any byte, but JSON is UTF-8.
static json::Value text(StringRef Bytes) {
  return json::isUTF8(Bytes) ? Bytes.str() : json::fixUTF8(Bytes);
}

static json::Value textOrNull(StringRef Bytes) {
  return Bytes.empty() ? nullptr : text(Bytes);
}

static json::Array texts(ArrayRef<std::string> List) {
  return json::Array(map_range(List, text));
}

static json::Object describeVariant(const container::Record &Contents,
                                    size_t Index) {
  const abi::VariantInfo &Variant = Contents.Manifest.Variants[Index];
  StringRef Image = Contents.Images[Index];
  bool IsBitcode = identify_magic(Image) == file_magic::bitcode;
  return json::Object{
      {"index", Index},
      {"architecture", text(architectureOf(Contents.Manifest, Index))},
      {"sanitizer", textOrNull(Variant.Sanitizer)},
      {"share", Variant.Share},
      {"shares", Variant.Shares},
      {"stack", text(Variant.Stack)},
      {"libc", text(Variant.Libc)},
      {"format", IsBitcode ? "bitcode" : "elf"},
      {"size", Image.size()}};
}

static Expected<json::Object>
describeRecord(const container::Record &Contents) {
  const abi::Manifest &Manifest = Contents.Manifest;
  json::Array Variants;
  for (size_t Index = 0; Index < Manifest.Variants.size(); ++Index)
    Variants.push_back(describeVariant(Contents, Index));
  if (Error E = describeChecks(Contents, Variants))
    return E;
  json::Object Report{{"kind", container::kindName(Manifest.Kind)},
                      {"architecture", text(Manifest.Architecture)},
                      {"distribute", texts(Manifest.Distribute)},
                      {"diversify", texts(Manifest.Diversify)},
                      {"granularity", textOrNull(Manifest.Granularity)},
                      {"training", Manifest.Training},
                      {"isr", Manifest.IsRandomized},
                      {"run_options", textOrNull(Manifest.RunOptions)},
                      {"unchecked", texts(Manifest.Unchecked)},
                      {"variants", std::move(Variants)}};
  if (Error E = describeLayout(Contents, Report))
    return E;
  return Report;
}

static Expected<json::Object> describeMember(const Member &M) {
  if (M.Records.empty())
    return json::Object{{"kind", "foreign"}};
  bool HasForeignCode = M.Records[0].Manifest.Kind == abi::FileKind::Object &&
                        extractForeignCode(M.Bytes);
  if (M.Records.size() == 1 && !HasForeignCode)
    return describeRecord(M.Records[0]);

  json::Array Parts;
  for (const container::Record &Contents : M.Records) {
    Expected<json::Object> Part = describeRecord(Contents);
    if (!Part)
      return Part;
    Parts.push_back(std::move(*Part));
  }
  if (HasForeignCode)
    Parts.push_back(json::Object{{"kind", "foreign"}});
  return json::Object{{"kind", "merged"}, {"members", std::move(Parts)}};
}

static Expected<json::Object> describeArchive(const InputFile &File) {
  json::Array Members;
  for (const Member &M : File.Members) {
    Expected<json::Object> Member = describeMember(M);
    if (!Member)
      return Member;
    (*Member)["name"] = text(M.Name);
    Members.push_back(std::move(*Member));
  }
  return json::Object{{"kind", "archive"}, {"members", std::move(Members)}};
}

Expected<json::Object> describeFile(const InputFile &File) {
  Expected<json::Object> Report = File.isArchive()
                                      ? describeArchive(File)
                                      : describeMember(File.Members[0]);
  if (!Report)
    return createFileError(File.Path, Report.takeError());
  (*Report)["version"] = ReportVersion;
  return Report;
}

/// Control characters from the file must not reach the terminal.
static std::string printable(StringRef Text) {
  std::string Out = Text.str();
  std::ranges::replace_if(
      Out, [](unsigned char C) { return C < ' ' || C == 0x7f; }, '?');
  return Out;
}

static std::string field(const json::Object &From, StringRef Key) {
  return printable(From.getString(Key).value_or(""));
}

static std::string list(const json::Object &From, StringRef Key) {
  std::vector<std::string> Items;
  for (const json::Value &Item : *From.getArray(Key))
    Items.push_back(printable(*Item.getAsString()));
  return join(Items, ", ");
}

static void printVariant(const json::Object &Variant, unsigned Indent,
                         raw_ostream &OS) {
  OS.indent(Indent) << "variant " << *Variant.getInteger("index") << ": ";
  if (field(Variant, "architecture") == "aarch64")
    OS << "aarch64, ";
  if (Variant.getString("sanitizer"))
    OS << field(Variant, "sanitizer") << ", share "
       << *Variant.getInteger("share") + 1 << " of "
       << *Variant.getInteger("shares");
  else
    OS << "stack grows " << field(Variant, "stack") << ", "
       << field(Variant, "libc") << " libc";
  OS << ", " << *Variant.getInteger("size") << " bytes"
     << (field(Variant, "format") == "bitcode" ? " of bitcode\n" : "\n");
  printChecks(Variant, Indent + 2, OS);
}

static void printEntry(const json::Object &Entry, StringRef Name,
                       unsigned Indent, raw_ostream &OS) {
  std::string Kind = field(Entry, "kind");
  OS.indent(Indent) << printable(Name) << ": " << Kind;
  Indent += 2;
  if (const json::Array *Members = Entry.getArray("members")) {
    OS << ", " << Members->size()
       << (Members->size() == 1 ? " member\n" : " members\n");
    for (auto [Index, Member] : enumerate(*Members)) {
      const json::Object &Object = *Member.getAsObject();
      printEntry(Object,
                 Kind == "archive" ? field(Object, "name")
                                   : "part " + utostr(Index),
                 Indent, OS);
    }
    return;
  }
  const json::Array *Variants = Entry.getArray("variants");
  if (!Variants) {
    OS << ", unchecked\n";
    return;
  }

  OS << " for " << field(Entry, "architecture") << ", " << Variants->size()
     << (Variants->size() == 1 ? " variant" : " variants")
     << (*Entry.getBoolean("isr") ? ", with instruction-set randomization" : "")
     << (*Entry.getBoolean("training") ? ", a training build\n" : "\n");
  if (std::optional<StringRef> Options = Entry.getString("run_options"))
    OS.indent(Indent) << "run options: " << *Options << '\n';
  if (std::string Names = list(Entry, "distribute"); !Names.empty())
    OS.indent(Indent) << "distribute: " << Names << ", by "
                      << field(Entry, "granularity") << '\n';
  if (std::string Names = list(Entry, "diversify"); !Names.empty())
    OS.indent(Indent) << "diversify: " << Names << '\n';
  for (const json::Value &Variant : *Variants)
    printVariant(*Variant.getAsObject(), Indent, OS);
  if (std::string Names = list(Entry, "unchecked"); !Names.empty())
    OS.indent(Indent) << (list(Entry, "distribute").empty()
                              ? "downward in all variants: "
                              : "unchecked: ")
                      << Names << '\n';
  printLayout(Entry, Indent, OS);
}

void printText(const json::Object &Report, StringRef Name, raw_ostream &OS) {
  printEntry(Report, Name, 0, OS);
  printDiversity(Report, OS);
}

} // namespace mvx::inspect
