//===- Hardening.cpp - Calls with which a program restricts itself --------===//

#include "runtime/monitor/local/Hardening.h"

#include "runtime/monitor/local/Confinement.h"
#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/os/Identity.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <ranges>
#include <sys/prctl.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

/// Makes a process dumpable again if the monitor could not reach it otherwise,
/// and returns whether it had to.
static bool keepInReach(Variant &V) {
  forgetIdentity(V.Process.pid());
  if (reachesUndumpable() || V.Process.inject("prctl", {PR_GET_DUMPABLE}) == 1)
    return false;
  V.Process.inject("prctl", {PR_SET_DUMPABLE, 1});
  return true;
}

static int64_t repeat(Variant &V) {
  return V.Process.inject(V.Raw.Number, V.Raw.Registers);
}

static int64_t setDumpable(Group &Thread) {
  uint64_t Wanted = Thread.Leader.Made.Args[1];
  if (Wanted > 1)
    return -EINVAL;
  Thread.Owner->Common.IsUndumpable = !Wanted && !reachesUndumpable();
  if (!Thread.Owner->Common.IsUndumpable)
    for (Variant &V : Thread.Members)
      if (!V.Far)
        repeat(V);
  return 0;
}

/// A follower on another host has no privileges to drop.
static int64_t changeCredentials(Group &Thread) {
  Variant &Leader = Thread.Leader;
  int64_t Result = repeat(Leader);
  if (isError(Result))
    return Result;
  Thread.Owner->Common.IsUndumpable |= keepInReach(Leader);
  for (Variant &V : Thread.Members | std::views::drop(1)) {
    if (V.Far)
      continue;
    Arguments Own = V.Raw.Registers;
    // The header may name the caller, by the leader's ID.
    if (V.Made.Entry->Args[1].Length == Count::Capabilities)
      Own[0] = V.stage(V.Process.fetch(V.Made.pointer(0), 4) +
                       std::string(sizeof(pid_t), '\0'));
    V.Process.inject(V.Raw.Number, Own);
    keepInReach(V);
  }
  Thread.Run.noteCredentials();
  return Result;
}

/// A follower opens files only to load them. Where the host does not let the
/// monitor copy the ruleset, it does so without.
static int64_t enterLandlock(Group &Thread) {
  Variant &Leader = Thread.Leader;
  Descriptor Rules = Leader.Process.borrowFor(int(Leader.Made.Args[0]), O_PATH);
  int64_t Result = repeat(Leader);
  for (Variant &V : Thread.Members | std::views::drop(1))
    if (int64_t Fd = Result == 0 && Rules && !V.Far ? V.receive(Rules) : -1;
        !isError(Fd)) {
      V.Process.inject(V.Raw.Number, {uint64_t(Fd), V.Made.Args[1]});
      V.Process.inject("close", {uint64_t(Fd)});
    }
  return Result;
}

int64_t performHardening(Group &Thread) {
  const Row &Entry = *Thread.Leader.Made.Entry;
  std::string_view Name = Entry.Name == "prctl"sv ? Entry.Request : Entry.Name;
  if (Name == "seccomp" || Name == "PR_SET_SECCOMP") {
    Thread.Run.HasConfinement = true;
    return installOwnFilter(Thread);
  }
  if (Name == "PR_GET_SECCOMP")
    return Thread.Leader.Process.Confinement || hasOuterFilter()
               ? SECCOMP_MODE_FILTER
               : SECCOMP_MODE_DISABLED;
  if (Name == "PR_SET_DUMPABLE")
    return setDumpable(Thread);
  if (Name == "PR_GET_DUMPABLE")
    return Thread.Owner->Common.IsUndumpable ? 0 : repeat(Thread.Leader);
  if (Name == "landlock_restrict_self")
    return enterLandlock(Thread);
  return changeCredentials(Thread);
}

} // namespace mvx::monitor
