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

#include "runtime/monitor/os/Files.h"

namespace mvx::monitor {

/// This maps nothing, since a library may be larger than ulimit -v allows.
bool libraryUsesExec(const Descriptor &File);

/// This may read all of the file's code.
bool executableUsesExec(std::string_view File);

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_EXECUSE_H
