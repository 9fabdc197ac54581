//===- Postmortem.h - Gives gdb the files that a core names -----*- C++ -*-===//
//
// A variant runs from memory files, which are gone once it has left a core. gdb
// looks for every file of a core below its sysroot, so they are rebuilt in a
// mirror, each under the loader's name for it and under the kernel's:
//
//     /opt/lib/libz.so.1     /memfd:/opt/lib/libz.so.1 (deleted)
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_GDB_POSTMORTEM_H
#define MVX_TOOLS_MVX_GDB_POSTMORTEM_H

#include "tools/src/common/Process.h"
#include "tools/src/mvx-gdb/Core.h"
#include "tools/src/mvx-gdb/Mirror.h"
#include "tools/src/mvx-gdb/Target.h"

namespace mvx::gdb {

/// Whether \p Dump shows that its process ran another build or variant.
bool contradicts(const Core &Dump, const Target &Variant);

/// Fills \p Files, and returns the arguments that make gdb use them.
llvm::Expected<Command> rebuildFiles(const Core &Dump, const Target &Variant,
                                     Mirror &Files);

} // namespace mvx::gdb

#endif // MVX_TOOLS_MVX_GDB_POSTMORTEM_H
