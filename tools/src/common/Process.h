//===- Process.h - Running other programs ---------------------------------===//

#ifndef MVX_TOOLS_COMMON_PROCESS_H
#define MVX_TOOLS_COMMON_PROCESS_H

#include "llvm/Support/Error.h"
#include <optional>
#include <string>
#include <vector>

namespace mvx {

/// A program's path and its arguments.
using Command = std::vector<std::string>;

/// Files for a command's standard streams. Those left unset are inherited.
struct Redirects {
  std::optional<std::string> In = {}, Out = {}, Err = {};
};

/// Runs clang or a linker and returns its exit status. A command too long for
/// the kernel goes through a response file. Death by a signal is an error.
llvm::Expected<int> run(const Command &Words, const Redirects &Streams = {});

/// Like run(), but replaces this process wherever the command's length allows.
llvm::Expected<int> handOver(const Command &Words);

} // namespace mvx

#endif // MVX_TOOLS_COMMON_PROCESS_H
