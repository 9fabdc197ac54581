//===- Identity.h - Who the monitor is --------------------------*- C++ -*-===//
//
// The kernel lets a tracer use a process's memory and descriptors if it has
// CAP_SYS_PTRACE, or else if it has the process's IDs and the process is
// dumpable. A program that starts as root may have a master that stays so, and
// workers that do not. Without the capability, as under Docker, the monitor
// therefore *acts for* one thread at a time: it takes on that thread's real and
// file system IDs, and keeps its own effective ones to come back.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_OS_IDENTITY_H
#define MVX_MONITOR_OS_IDENTITY_H

#include "runtime/monitor/os/Credentials.h"

#include <functional>

namespace mvx::monitor {

/// The monitor calls this once, before it touches a tracee.
void learnOwnIdentity();

/// Whether no_new_privs was set before it gave up any privileges.
bool startedWithoutNewPrivileges();

/// Whether it can reach a process that is not dumpable.
bool reachesUndumpable();

/// If it cannot, the bit of the most harmless capability that it started with,
/// or 0: see local/Seal.h.
uint32_t sealCapability();

/// Returns the thread through which the monitor can reach Thread's memory,
/// descriptors and limits, and takes on its IDs if need be. That is Thread
/// itself, or its stand-in.
pid_t actFor(pid_t Thread);
void actAsSelf();
/// The thread may have other IDs from now on, or has ended.
void forgetIdentity(pid_t Thread);

/// See trace/StandIn.h. This holds until either thread is forgotten.
void noteStandIn(pid_t Thread, pid_t Other);
bool isStandIn(pid_t Thread);

/// Whether a thread has no stand-in, and IDs that differ from each other, and
/// so can be reached through ptrace alone.
bool isVeiled(pid_t Thread);
inline constexpr const char *VeilAdvice =
    "; while a program's real and effective IDs differ, the monitor needs "
    "CAP_SYS_PTRACE for this";

/// What the monitor must be able to do for a set of threads.
class Needs {
public:
  void add(pid_t Thread);
  /// Whether those so far need all that the monitor has.
  bool areAll() const;
  /// Gives up the rest for good. Before is called first, if there is any.
  void shedOthers(const std::function<void()> &Before) const;

private:
  std::optional<Credentials> First;
  uint64_t Capabilities = 0;
  bool HasOurUser = false;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_IDENTITY_H
