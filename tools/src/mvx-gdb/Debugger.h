//===- Debugger.h - Runs gdb to its end -------------------------*- C++ -*-===//

#ifndef MVX_TOOLS_MVX_GDB_DEBUGGER_H
#define MVX_TOOLS_MVX_GDB_DEBUGGER_H

#include "tools/src/common/Process.h"

namespace mvx::gdb {

class ShareServer;

/// Returns gdb's exit status, as a shell would. Meanwhile \p Server, if there
/// is one, answers. The signals that would end this process are left to gdb, so
/// that the caller can remove its files.
llvm::Expected<int> runDebugger(const Command &Words, ShareServer *Server);

} // namespace mvx::gdb

#endif // MVX_TOOLS_MVX_GDB_DEBUGGER_H
