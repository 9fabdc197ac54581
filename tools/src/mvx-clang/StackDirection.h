//===- StackDirection.h - Which way the code in a file grows its stack ----===//

#ifndef MVX_TOOLS_MVX_CLANG_STACKDIRECTION_H
#define MVX_TOOLS_MVX_CLANG_STACKDIRECTION_H

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mvx {

enum class StackKind {
  Down,
  /// Upward, on diet libc.
  Up,
  /// Upward, with calls to and from downward code: --libc=system.
  Crossing,
};

/// A file that a linker loaded, or a member of an archive.
struct LinkedFile {
  llvm::StringRef Path, Member;
};

/// Collects an error for each file whose code has the wrong direction. Files
/// without code, such as embedded data, suit both directions.
class DirectionChecker {
public:
  explicit DirectionChecker(StackKind Wanted) : Wanted(Wanted) {}

  void check(const LinkedFile &File);

  /// At most one error for each archive.
  llvm::Error takeErrors();

private:
  llvm::Error checkFile(llvm::StringRef Path, const llvm::StringSet<> &Members);
  llvm::Error checkObject(llvm::MemoryBufferRef Object,
                          const llvm::Twine &Name);

  StackKind Wanted;
  std::vector<llvm::StringRef> Paths;
  llvm::StringMap<llvm::StringSet<>> MembersOf;
};

} // namespace mvx

#endif // MVX_TOOLS_MVX_CLANG_STACKDIRECTION_H
