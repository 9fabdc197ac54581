//===- ExecUse.h - Whether code starts other programs -----------*- C++ -*-===//
//
// A file *uses exec* if its own code refers to system, popen, posix_spawn or a
// function of the exec family. How that shows depends on how it was linked:
//
//     dynamically        The function is an undefined symbol.
//     statically         The linker has taken execve from the C library. Ours
//                        has a note beside it, which survives stripping.
//     with a sanitizer   The runtime defines popen and posix_spawn in every
//                        program, so only a reference from outside it counts.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_OS_EXECUSE_H
#define MVX_MONITOR_OS_EXECUSE_H

#include <string_view>

namespace mvx::monitor {

bool libraryUsesExec(std::string_view File);

/// This may read all of the file's code.
bool executableUsesExec(std::string_view File);

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_EXECUSE_H
