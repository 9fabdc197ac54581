//===- Mirror.h - The file system, with a few files replaced ----*- C++ -*-===//
//
// A temporary folder that stands for "/". The folders on the way to a replaced
// file are real, and all else in them is a link to the original. So a path that
// is relative to the file, as with $ORIGIN, still leads where it should:
//
//     ROOT/opt/app/bin/prog    the variant
//     ROOT/opt/app/lib         -> /opt/app/lib
//     ROOT/usr                 -> /usr
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_GDB_MIRROR_H
#define MVX_TOOLS_MVX_GDB_MIRROR_H

#include "llvm/Support/Error.h"

namespace mvx::gdb {

class Mirror {
public:
  static llvm::Expected<std::unique_ptr<Mirror>> create();
  Mirror(const Mirror &) = delete;
  ~Mirror();

  /// A private folder, which holds root() and goes with this object.
  const std::string &folder() const { return Folder; }
  std::string root() const;

  /// Shows \p Contents at the absolute \p Path. Returns where that really is.
  llvm::Expected<std::string> place(llvm::StringRef Path,
                                    llvm::StringRef Contents);

private:
  explicit Mirror(std::string Folder) : Folder(std::move(Folder)) {}

  std::string Folder;
};

} // namespace mvx::gdb

#endif // MVX_TOOLS_MVX_GDB_MIRROR_H
