//===- DebugFile.h - Finds separate debug files -----------------*- C++ -*-===//
//
// `objcopy --only-keep-debug` moves the variants' debug information to a file
// of its own. That file is looked for where gdb looks. For /usr/bin/prog, with
// the build ID abcdef and a link to prog.debug, those places are:
//
//     ROOT/.build-id/ab/cdef.debug     if it has the same build ID
//     /usr/bin/prog.debug              if it has the link's checksum
//     /usr/bin/.debug/prog.debug
//     ROOT/usr/bin/prog.debug
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CONTAINER_DEBUGFILE_H
#define MVX_CONTAINER_DEBUGFILE_H

#include "runtime/container/Result.h"

#include <string_view>
#include <vector>

namespace mvx::container {

inline constexpr char SystemDebugRoot[] = "/usr/lib/debug";

/// The debug information of a program or library, wherever it is.
class DebugFile {
public:
  /// File is the contents of Path, and must outlive this object. Roots are
  /// searched before the system's.
  DebugFile(std::string_view File, const std::string &Path,
            std::vector<std::string> Roots = {});

  /// Image, which is variant Index of the file, with its debug sections.
  Result<std::string> complete(unsigned Index, std::string_view Image) const;

private:
  std::string_view File;
  /// Both are empty unless a separate file was found.
  std::string SeparatePath, Separate;
};

} // namespace mvx::container

#endif // MVX_CONTAINER_DEBUGFILE_H
