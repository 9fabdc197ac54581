//===- InputFile.cpp - An object, library, program or archive -------------===//

#include "tools/src/files/InputFile.h"

#include "llvm/BinaryFormat/Magic.h"

using namespace llvm;

namespace mvx {

Expected<std::unique_ptr<InputFile>> InputFile::open(StringRef Path) {
  auto Buffer = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
  if (!Buffer)
    return createFileError(Path, Buffer.getError());
  auto File = std::make_unique<InputFile>();
  File->Path = Path;
  File->Buffer = std::move(*Buffer);
  StringRef Bytes = File->Buffer->getBuffer();
  if (Error E = identify_magic(Bytes) == file_magic::archive
                    ? File->addArchiveMembers()
                    : File->add("", Bytes))
    return E;
  return File;
}

Error InputFile::add(StringRef Name, StringRef Bytes) {
  Member &M = Members.emplace_back(Member{Name.str(), Bytes, {}});
  auto Records = container::readContainer(Bytes);
  if (!Records)
    return createFileError(nameOf(M), createStringError(Records.message()));
  M.Records = std::move(*Records);
  return Error::success();
}

Error InputFile::addArchiveMembers() {
  if (Error E = object::Archive::create(*Buffer).moveInto(Archive))
    return createFileError(Path, std::move(E));

  Error Damage = Error::success();
  for (const object::Archive::Child &Child : Archive->children(Damage)) {
    StringRef Name, Bytes;
    if (Error E = Child.getName().moveInto(Name))
      return createFileError(Path, std::move(E));
    // LLVM believes the size in the header of an archive's last member.
    Error E = Child.getBuffer().moveInto(Bytes);
    if (!E && !Archive->isThin() && Bytes.end() > Buffer->getBufferEnd())
      E = createStringError("truncated: it ends beyond the archive");
    if (E)
      return createFileError(Path + "(" + Name + ")", std::move(E));
    if (Error E = add(Name, Bytes))
      return E;
  }
  return Damage ? createFileError(Path, std::move(Damage)) : Error::success();
}

bool InputFile::hasVariants() const {
  return any_of(Members, [](const Member &M) { return !M.Records.empty(); });
}

std::string InputFile::nameOf(const Member &M) const {
  return isArchive() ? Path + "(" + M.Name + ")" : Path;
}

} // namespace mvx
