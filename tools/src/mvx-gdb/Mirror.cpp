//===- Mirror.cpp - The file system, with a few files replaced ------------===//

#include "tools/src/mvx-gdb/Mirror.h"

#include "tools/src/files/Files.h"
#include "tools/src/mvx-gdb/Protocol.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include <filesystem>
#include <unistd.h>

using namespace llvm;

namespace mvx::gdb {

/// Makes \p Copy a real folder with a link to each entry of \p Original, which
/// need not exist.
static Error unfold(const std::string &Copy, const std::string &Original) {
  if (sys::fs::get_file_type(Copy, /*Follow=*/false) ==
      sys::fs::file_type::directory_file)
    return Error::success();
  unlink(Copy.c_str());
  if (std::error_code EC = sys::fs::create_directory(Copy, false))
    return createFileError(Copy, EC);
  std::error_code Unreadable;
  for (sys::fs::directory_iterator Next(Original, Unreadable, false), End;
       Next != End && !Unreadable; Next.increment(Unreadable))
    if (std::error_code EC = sys::fs::create_link(
            Next->path(), Copy + "/" + sys::path::filename(Next->path())))
      return createFileError(Copy, EC);
  return Error::success();
}

Expected<std::unique_ptr<Mirror>> Mirror::create() {
  SmallString<128> Folder, Real;
  std::error_code EC = sys::fs::createUniqueDirectory("mvx-gdb", Folder);
  if (EC)
    return createStringError("cannot make a temporary folder: " + EC.message());
  std::unique_ptr<Mirror> Made(new Mirror(Folder.str().str()));
  EC = sys::fs::setPermissions(Folder, sys::fs::owner_all);
  if (!EC)
    EC = sys::fs::real_path(Folder, Real);
  if (EC)
    return createFileError(Folder, EC);
  Made->Folder = Real.str();
  if (Error E = unfold(Made->root(), "/"))
    return E;
  return Made;
}

Mirror::~Mirror() {
  // This follows no link. LLVM's function would leave a socket behind.
  std::error_code Ignored;
  std::filesystem::remove_all(Folder, Ignored);
}

std::string Mirror::root() const { return Folder + MVX_GDB_MIRROR; }

Expected<std::string> Mirror::place(StringRef Path, StringRef Contents) {
  // Each step is into a real folder, so nothing is written outside the mirror.
  std::string Inside, Original;
  auto [Folders, Name] = Path.rsplit('/');
  for (StringRef Step : split(Folders, '/')) {
    if (Step.empty() || Step == "." || (Step == ".." && Inside.empty()))
      continue;
    Original += "/" + Step.str();
    if (Step == "..")
      Inside.resize(Inside.rfind('/'));
    else
      Inside += "/" + Step.str();
    if (Error E = unfold(root() + Inside, Original))
      return E;
  }
  std::string Place = root() + Inside + "/" + Name.str();
  if (unlink(Place.c_str()) != 0 && errno != ENOENT)
    return createFileError(Place, errnoAsErrorCode());
  if (Error E = writeFile(Place, Contents, /*Executable=*/true))
    return E;
  return Place;
}

} // namespace mvx::gdb
