//===- InputFile.h - An object, library, program or archive ---------------===//

#ifndef MVX_TOOLS_FILES_INPUTFILE_H
#define MVX_TOOLS_FILES_INPUTFILE_H

#include "runtime/container/Container.h"
#include "llvm/Object/Archive.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mvx {

/// A member of an archive, or the whole of any other file.
struct Member {
  /// Empty outside an archive.
  std::string Name;
  llvm::StringRef Bytes;
  /// Empty for a foreign file.
  std::vector<container::Record> Records;
};

/// A file with its containers read and verified.
class InputFile {
public:
  /// An error names the file, and the member.
  static llvm::Expected<std::unique_ptr<InputFile>> open(llvm::StringRef Path);

  bool isArchive() const { return Archive != nullptr; }
  bool hasVariants() const;

  /// PATH, or PATH(MEMBER).
  std::string nameOf(const Member &M) const;

  std::string Path;
  std::vector<Member> Members;

private:
  llvm::Error add(llvm::StringRef Name, llvm::StringRef Bytes);
  llvm::Error addArchiveMembers();

  std::unique_ptr<llvm::MemoryBuffer> Buffer;
  /// Owns the members of a thin archive.
  std::unique_ptr<llvm::object::Archive> Archive;
};

} // namespace mvx

#endif // MVX_TOOLS_FILES_INPUTFILE_H
