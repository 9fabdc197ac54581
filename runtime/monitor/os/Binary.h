//===- Binary.h - What the monitor needs from a variant's files -*- C++ -*-===//

#ifndef MVX_MONITOR_OS_BINARY_H
#define MVX_MONITOR_OS_BINARY_H

#include "runtime/monitor/os/ProcFs.h"

#include <optional>
#include <string_view>

namespace mvx::monitor {

/// Where a sanitizer's runtime lies. It is linked as one piece, and exports
/// functions from end to end, so its extent is known even after `strip`.
struct RuntimeCode {
  Range Whole;
  /// The functions that make the program's calls on its behalf.
  std::vector<Range> Interceptors;
  /// __asan_report_error and __msan_check_mem_is_initialized. Each also tells
  /// that there is that sanitizer's shadow memory.
  Range AsanReport, MsanCheck;
  /// The functions by which the program's code could run during a report: its
  /// own hooks, and those that register its callbacks.
  std::vector<Range> Hooks;
};

/// What the monitor looks for among an ELF file's symbols.
struct KnownCode {
  RuntimeCode Runtime;
  /// The function from which std::random_device takes its numbers.
  Range RandomDevice;

  /// At the file's own addresses. What it does not have is empty.
  static KnownCode of(std::string_view File);
  KnownCode movedBy(uint64_t Bias) const;
};

/// Where a library lies in a process.
struct Placement {
  /// Above its own addresses.
  uint64_t Bias;
  Range Whole, Segment;
};

/// That which follows if the Segment of code that starts in the page at Offset
/// is mapped at Address.
std::optional<Placement> placementOf(std::string_view File, uint64_t Offset,
                                     uint64_t Address);

/// The function that an ELF file exports by this name, at its own addresses.
Range findExport(std::string_view File, std::string_view Name);

uint64_t entryPoint(std::string_view File);

/// At the file's own addresses. Empty if it has no function of that name.
Range findFunction(std::string_view File, std::string_view Wanted);

/// The name of the function at one of an ELF file's own addresses, or empty.
std::string functionAt(std::string_view File, uint64_t Address);

/// The same for a reader, from any table of symbols: of several names, the
/// plainest.
std::string readableNameAt(std::string_view File, uint64_t Address);

/// The function that a sanitizer's interceptor there stands for, or empty.
std::string interceptedAt(std::string_view File, uint64_t Address);

/// The functions that an ELF file names, at its own addresses. One without a
/// size reaches up to the next.
std::vector<Range> functionsOf(std::string_view File);

/// Whether an ELF file has bytes for one of its own addresses.
bool isLoaded(std::string_view File, uint64_t Address);

/// The address that an ELF file gives to the byte at Offset.
std::optional<uint64_t> addressOfOffset(std::string_view File, uint64_t Offset);

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_BINARY_H
