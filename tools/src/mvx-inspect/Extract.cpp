//===- Extract.cpp - Writes variants out as plain files -------------------===//

#include "tools/src/mvx-inspect/Extract.h"

#include "runtime/container/DebugFile.h"
#include "tools/src/files/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace mvx::inspect {

/// \p Prefix is empty or ends in a slash. No name comes from the file itself.
static Error extractRecord(const container::DebugFile &Debug,
                           const container::Record &Contents,
                           json::Object &Entry, StringRef Folder,
                           const std::string &Prefix) {
  if (std::error_code EC = sys::fs::create_directories(
          (Folder + "/" + Prefix).str(), /*IgnoreExisting=*/true,
          sys::fs::all_all))
    return createFileError(Folder, EC);
  bool Executable = Contents.Manifest.Kind != abi::FileKind::Object;
  for (auto [Index, Variant] : enumerate(*Entry.getArray("variants"))) {
    std::string Name = Prefix + "variant" + utostr(Index);
    std::string Path = (Folder + "/" + Name).str();
    auto Image = Debug.complete(Index, Contents.Images[Index]);
    if (!Image)
      return createFileError(Path, createStringError(Image.message()));
    if (Error E = writeFile(Path, *Image, Executable))
      return E;
    (*Variant.getAsObject())["file"] = Name;
  }
  return Error::success();
}

static json::Object &memberOf(json::Object &Entry, size_t Index) {
  return *(*Entry.getArray("members"))[Index].getAsObject();
}

static Error extractMember(const InputFile &File, const Member &M,
                           json::Object &Entry, StringRef Folder,
                           const std::string &Prefix) {
  container::DebugFile Debug(M.Bytes, File.Path);
  bool Merged = Entry.getArray("members");
  for (auto [Index, Contents] : enumerate(M.Records))
    if (Error E = extractRecord(Debug, Contents,
                                Merged ? memberOf(Entry, Index) : Entry, Folder,
                                Merged ? Prefix + utostr(Index) + "/" : Prefix))
      return E;
  return Error::success();
}

Error extract(const InputFile &File, json::Object &Report, StringRef Folder) {
  for (auto [Index, M] : enumerate(File.Members))
    if (Error E = File.isArchive()
                      ? extractMember(File, M, memberOf(Report, Index), Folder,
                                      utostr(Index) + "/")
                      : extractMember(File, M, Report, Folder, ""))
      return E;
  return writeFile((Folder + "/manifest.json").str(),
                   formatv("{0:2}\n", json::Value(json::Object(Report))).str());
}

} // namespace mvx::inspect
