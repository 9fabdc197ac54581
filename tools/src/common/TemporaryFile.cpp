//===- TemporaryFile.cpp - Scratch files and atomic outputs ---------------===//

#include "tools/src/common/TemporaryFile.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"
#include <utility>

using namespace llvm;

namespace mvx {

/// Whether \p Path is a device, a pipe or the like.
static bool isSpecial(StringRef Path) {
  bool Special = false;
  return !sys::fs::is_other(Path, Special) && Special;
}

TemporaryFile::TemporaryFile(StringRef Path, StringRef Destination)
    : Path(Path), Destination(Destination) {
  sys::RemoveFileOnSignal(Path);
}

TemporaryFile::TemporaryFile(TemporaryFile &&Other) noexcept
    : Path(std::exchange(Other.Path, {})),
      Destination(std::move(Other.Destination)) {}

TemporaryFile::~TemporaryFile() {
  if (Path.empty())
    return;
  std::ignore = sys::fs::remove(Path);
  sys::DontRemoveFileOnSignal(Path);
}

Expected<TemporaryFile> TemporaryFile::scratch(StringRef Extension) {
  SmallString<128> Path;
  if (std::error_code EC = sys::fs::createTemporaryFile("mvx", Extension, Path))
    return createStringError("cannot make a temporary file: " + EC.message());
  return TemporaryFile(Path, "");
}

Expected<TemporaryFile> TemporaryFile::output(StringRef Destination) {
  if (isSpecial(Destination)) {
    Expected<TemporaryFile> File = scratch("out");
    if (File)
      File->Destination = Destination;
    return File;
  }
  // createUniqueFile() would randomise any '%' in the folder's own name.
  SmallString<128> Name, Path(sys::path::parent_path(Destination));
  sys::fs::createUniquePath(".mvx-%%%%%%%%%%%%", Name, /*MakeAbsolute=*/false);
  sys::path::append(Path, Name);
  std::error_code EC;
  raw_fd_ostream Created(Path, EC, sys::fs::CD_CreateNew);
  if (EC)
    return createFileError(Destination, EC);
  return TemporaryFile(Path, Destination);
}

Error TemporaryFile::write(StringRef Contents) const {
  std::error_code EC;
  raw_fd_ostream OS(Path, EC);
  if (!EC) {
    OS << Contents;
    OS.close();
    EC = OS.error();
    OS.clear_error();
  }
  return EC ? createFileError(Destination.empty() ? Path : Destination, EC)
            : Error::success();
}

Error TemporaryFile::commit() {
  std::error_code EC = isSpecial(Destination)
                           ? sys::fs::copy_file(Path, Destination)
                           : sys::fs::rename(Path, Destination);
  return EC ? createFileError(Destination, EC) : Error::success();
}

} // namespace mvx
