//===- FarStart.h - Starting a variant that a deputy holds ------*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_FAR_FARSTART_H
#define MVX_MONITOR_LOCAL_FAR_FARSTART_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// Sends what the variant needs. It is then on its way to exec.
Tracee spawnFar(Host &There, const Program &Source, unsigned Index,
                const Inheritance &Given);

/// V is at its first instruction. Gives it back the name of its dynamic loader,
/// and notes its executable.
void completeFarImage(Variant &V, std::string_view Image);

/// A path by which the monitor reaches the file that a variant of this ABI
/// means by Path, in the leader's root and folder.
std::string nearPath(const std::string &Path, Abi Which, pid_t Leader);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_FAR_FARSTART_H
