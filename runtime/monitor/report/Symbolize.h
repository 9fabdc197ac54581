//===- Symbolize.h - From addresses to functions and lines ------*- C++ -*-===//
//
// A sanitizer cannot start its own symbolizer under the monitor, and would give
// it the wrong file: the container instead of the variant. So it prints bare
// frames, and the monitor runs llvm-symbolizer or addr2line, if there is one.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REPORT_SYMBOLIZE_H
#define MVX_MONITOR_REPORT_SYMBOLIZE_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// Message, with each "(FILE+0xOFFSET)" replaced by a function and a line.
std::string symbolizeMessage(const Variant &V, std::string_view Message);

/// The function and line of an instruction, or else its file and offset.
std::string describeCode(const Variant &V, uint64_t Address);

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_SYMBOLIZE_H
