//===- Options.h - mvx-gdb's command line -----------------------*- C++ -*-===//

#ifndef MVX_TOOLS_MVX_GDB_OPTIONS_H
#define MVX_TOOLS_MVX_GDB_OPTIONS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include <optional>

namespace mvx::gdb {

struct Options {
  std::optional<unsigned> Variant;
  std::optional<std::string> Core;
  std::vector<std::string> DebugRoots;
  std::string Debugger = "gdb";
  std::vector<std::string> ForDebugger;
  std::string Program;
  std::vector<std::string> Arguments;
  /// What to print instead of doing anything.
  llvm::StringRef Answer;
};

llvm::Expected<Options> parseOptions(llvm::ArrayRef<const char *> Words);

} // namespace mvx::gdb

#endif // MVX_TOOLS_MVX_GDB_OPTIONS_H
