//===- Binary.h - What the monitor needs from a variant's files -*- C++ -*-===//

#ifndef MVX_MONITOR_BINARY_H
#define MVX_MONITOR_BINARY_H

#include "runtime/monitor/ProcFs.h"

#include <optional>
#include <string_view>

namespace mvx::monitor {

/// Where a sanitizer's runtime lies. It is linked as one piece, and exports
/// functions from end to end, so its extent is known even after `strip`.
struct RuntimeCode {
  Range Whole;
  /// The functions that make the program's calls on its behalf.
  std::vector<Range> Interceptors;
};

/// The runtime in an ELF file that is loaded Bias above its own addresses.
/// Empty if it has none.
RuntimeCode findRuntime(std::string_view File, uint64_t Bias);

uint64_t entryPoint(std::string_view File);

/// The extent of a function that an ELF file defines; empty if it does not.
Range findFunction(std::string_view File, std::string_view Name);

/// The name of the function at one of an ELF file's own addresses, or empty.
std::string functionAt(std::string_view File, uint64_t Address);

/// The address that an ELF file gives to the byte at Offset.
std::optional<uint64_t> addressOfOffset(std::string_view File, uint64_t Offset);

} // namespace mvx::monitor

#endif // MVX_MONITOR_BINARY_H
