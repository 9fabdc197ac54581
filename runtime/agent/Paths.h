//===- Paths.h - File names that the agent leaves alone ---------*- C++ -*-===//

#ifndef MVX_AGENT_PATHS_H
#define MVX_AGENT_PATHS_H

#include <stddef.h>
#include <stdint.h>

namespace mvx::agent {

/// The first Count characters, at most eight, as a number. The agent has no
/// data, so that is how it keeps a string.
template <typename String>
constexpr uint64_t packed(const String &Text, size_t Count) {
  uint64_t Value = 0;
  for (size_t I = 0; I != Count; ++I)
    Value |= uint64_t(uint8_t(Text[I])) << 8 * I;
  return Value;
}

/// Whether the monitor may give a path another meaning, by its first eight and
/// last four bytes. Those of /proc can be reached from a folder's descriptor.
constexpr bool isPathForMonitor(uint64_t Head, uint64_t Tail) {
  constexpr uint64_t Proc = packed("/proc/", 6), Gcrypt = packed("/etc/gcr", 8),
                     Maps = packed("maps", 4), Auxv = packed("auxv", 4);
  return Head << 16 == Proc << 16 || Head == Gcrypt || Tail == Maps ||
         Tail == Auxv;
}

} // namespace mvx::agent

#endif // MVX_AGENT_PATHS_H
