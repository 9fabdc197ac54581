//===- NewProcess.h - The addresses that a new program knows ----*- C++ -*-===//
//
// Before the first instruction, only the registers, the stack's vectors and the
// kernel hold any address. Whoever moves memory then must update them.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LAYOUT_NEWPROCESS_H
#define MVX_MONITOR_LOCAL_LAYOUT_NEWPROCESS_H

#include <cstdint>
#include <functional>
#include <string>
#include <sys/prctl.h>
#include <sys/types.h>

namespace mvx::monitor {

/// A multiple of the page size below Limit.
uint64_t randomDistance(uint64_t Limit);

/// What the kernel has noted of the process, from /proc/PID/stat. That does not
/// say how far its heap has grown.
prctl_mm_map readBounds(pid_t Pid);

/// Whether a process can change those.
bool canSetBounds();

/// Translates the addresses in the Vectors of a stack, which are to lie at Sp,
/// and notes in Bounds where the auxiliary one is.
void translateVectors(std::string &Vectors, unsigned Word, uint64_t Sp,
                      prctl_mm_map &Bounds,
                      const std::function<uint64_t(uint64_t)> &Translate);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LAYOUT_NEWPROCESS_H
