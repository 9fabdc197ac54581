//===- TemporaryFile.h - Scratch files and atomic outputs -----------------===//

#ifndef MVX_TOOLS_COMMON_TEMPORARYFILE_H
#define MVX_TOOLS_COMMON_TEMPORARYFILE_H

#include "llvm/Support/Error.h"
#include <string>

namespace mvx {

/// A file that goes when this object does, or when a signal ends the process.
/// It is known by its path alone, so another program may write or replace it.
class TemporaryFile {
public:
  /// An empty file in the system's temporary folder.
  static llvm::Expected<TemporaryFile> scratch(llvm::StringRef Extension);

  /// An empty file that commit() turns into \p Destination.
  static llvm::Expected<TemporaryFile> output(llvm::StringRef Destination);

  TemporaryFile(TemporaryFile &&Other) noexcept;
  ~TemporaryFile();

  const std::string &path() const { return Path; }

  llvm::Error write(llvm::StringRef Contents) const;

  /// Moves the file to its destination in one step. A destination such as
  /// /dev/null is written to, not replaced.
  llvm::Error commit();

private:
  TemporaryFile(llvm::StringRef Path, llvm::StringRef Destination);

  std::string Path, Destination;
};

} // namespace mvx

#endif // MVX_TOOLS_COMMON_TEMPORARYFILE_H
