//===- SourceLines.h - Asking a symbolizer ----------------------*- C++ -*-===//

#ifndef MVX_MONITOR_REPORT_SOURCELINES_H
#define MVX_MONITOR_REPORT_SOURCELINES_H

#include "runtime/monitor/os/Files.h"

#include <map>
#include <set>

namespace mvx::monitor {

struct SourceLine {
  std::string Function;
  /// Empty and 0 without debug information.
  std::string File = {};
  unsigned Line = 0;
};

/// For each address, its function and then those that it was inlined into.
using SourceLines = std::map<uint64_t, std::vector<SourceLine>>;

/// Runs llvm-symbolizer or addr2line once, if there is one. A report must come
/// even if the tool hangs, so all runs share one limit on time.
SourceLines lookUpLines(const Descriptor &File,
                        const std::set<uint64_t> &Addresses);

std::vector<std::string> splitLines(std::string_view Text);

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_SOURCELINES_H
