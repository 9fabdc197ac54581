//===- Files.cpp - Whole files in and out ---------------------------------===//

#include "tools/src/files/Files.h"

#include "tools/src/common/TemporaryFile.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace mvx {

Expected<std::string> readFile(StringRef Path) {
  auto Buffer = MemoryBuffer::getFileOrSTDIN(Path);
  if (!Buffer)
    return createFileError(Path, Buffer.getError());
  return (*Buffer)->getBuffer().str();
}

Expected<std::vector<std::string>> readFiles(ArrayRef<std::string> Paths) {
  std::vector<std::string> Contents;
  for (const std::string &Path : Paths)
    if (Error E = readFile(Path).moveInto(Contents.emplace_back()))
      return E;
  return Contents;
}

Error writeFile(StringRef Path, StringRef Contents, bool Executable) {
  // /dev/stdout is a link, which must not be replaced by a file.
  if (Path == "-" || Path == "/dev/stdout") {
    outs() << Contents;
    outs().flush();
    std::error_code EC = outs().error();
    outs().clear_error();
    return EC ? createFileError("standard output", EC) : Error::success();
  }
  Expected<TemporaryFile> File = TemporaryFile::output(Path);
  if (!File)
    return File.takeError();
  if (Error E = File->write(Contents))
    return E;
  if (Executable) {
    auto Permissions = sys::fs::perms(sys::fs::all_all & ~sys::fs::getUmask());
    if (std::error_code EC = sys::fs::setPermissions(File->path(), Permissions))
      return createFileError(Path, EC);
  }
  return File->commit();
}

} // namespace mvx
